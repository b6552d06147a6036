# Deploys the digests that run in __ENV__. Needs the secret KUBECONFIG__SECRET__ in the environment __PRODUCTION__.
name: ship__SUFFIX__ promote
on: workflow_dispatch
permissions: {}
__DEFAULTS__
jobs:
  promote:
    runs-on: ubuntu-latest
    environment: __PRODUCTION__
    permissions:
      __PERMISSIONS__
    steps:
      - uses: actions/checkout@v4
__STEPS__
