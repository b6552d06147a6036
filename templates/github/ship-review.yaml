# An environment for each pull request of this repository, until it is closed. Needs the secret KUBECONFIG_REVIEW.
name: ship review
on:
  pull_request:
    types: [opened, reopened, synchronize, closed]
permissions: {}
concurrency: ship-review-${{ github.event.number }}
jobs:
  review:
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
      pull-requests: write
    env:
      PR: ${{ github.event.number }}
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
__REVIEW_STEPS__
      # --retry: after a rebase, the newest push need not descend from the one before.
      - if: github.event.action != 'closed'
        run: exec ship deploy review --retry --comment
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - if: github.event.action == 'closed'
        run: exec ship destroy review --yes
