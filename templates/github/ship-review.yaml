# An environment for each pull request of this repository, until it is closed. Needs the secret KUBECONFIG_REVIEW.
name: ship__SUFFIX__ review
on:
  pull_request:
    types: [opened, reopened, synchronize, closed]
  schedule:
    - cron: "17 3 * * *"
permissions: {}
__DEFAULTS__
concurrency: ship__SUFFIX__-review-${{ github.event.number }}
jobs:
  review:
    if: github.event.pull_request.head.repo.full_name == github.repository && github.event.action != 'closed'
    runs-on: ubuntu-latest
    permissions:
      __PERMISSIONS__
    env:
      PR: ${{ github.event.number }}
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
__STEPS__

  stop-review:
    if: github.event.pull_request.head.repo.full_name == github.repository && github.event.action == 'closed'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: read
    env:
      PR: ${{ github.event.number }}
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
__STOP_STEPS__

  # GitHub starts no job when a pull request with a merge conflict is closed.
  clear-reviews:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: read
    steps:
      - uses: actions/checkout@v4
__CLEAR_STEPS__
