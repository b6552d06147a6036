name: ship
description: Takes a commit to running pods, or leaves things as they were and says why
inputs:
  command:
    description: deploy, preview, promote, destroy or any other command
    default: deploy
  environment:
    description: The environment of ship.yaml; may be left out where there is only one, or a default
    default: ""
  args:
    description: Further arguments, with white space between them, as in "--comment --deadline 90s"
    default: ""
  working-directory:
    description: The folder of ship.yaml
    default: .
  token:
    description: For comments and pull requests
    default: ${{ github.token }}
outputs:
  outcome:
    description: deployed, unchanged, planned, committed, superseded, done, failed, undone or stuck
    value: ${{ steps.ship.outputs.outcome }}
  environment:
    description: The environment's name
    value: ${{ steps.ship.outputs.environment }}
  release:
    description: The release's number in the history
    value: ${{ steps.ship.outputs.release }}
  source:
    description: Your commit
    value: ${{ steps.ship.outputs.source }}
  commit:
    description: The commit that ship made
    value: ${{ steps.ship.outputs.commit }}
  pull-request:
    description: The address of the pull request that holds ship's commit
    value: ${{ steps.ship.outputs.pull-request }}
  image:
    description: The first image, as repository:tag@digest
    value: ${{ steps.ship.outputs.image }}
  images:
    description: All images by name, as JSON
    value: ${{ steps.ship.outputs.images }}
  url:
    description: The release's first address
    value: ${{ steps.ship.outputs.url }}
  urls:
    description: All its addresses, as JSON
    value: ${{ steps.ship.outputs.urls }}
  changes:
    description: How many objects change
    value: ${{ steps.ship.outputs.changes }}
runs:
  using: composite
  steps:
    - name: Build ship
      shell: bash
      working-directory: ${{ github.action_path }}
      run: test -f dist/ship.cjs || npm ci --include=dev --no-audit --no-fund
    - id: ship
      name: Run ship
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs go through variables, so that none is ever read as shell code.
      env:
        COMMAND: ${{ inputs.command }}
        ENVIRONMENT: ${{ inputs.environment }}
        ARGS: ${{ inputs.args }}
        GITHUB_TOKEN: ${{ inputs.token }}
      # exec, so that the signal of a cancelled job reaches ship, which then undoes the release.
      run: |
        set -f
        exec node "$GITHUB_ACTION_PATH/dist/ship.cjs" "$COMMAND" ${ENVIRONMENT:+"$ENVIRONMENT"} $ARGS
