# Deploys the digests that run in __ENV__. Its KUBECONFIG must reach both environments.
name: ship promote
on: workflow_dispatch
permissions: {}
jobs:
  promote:
    runs-on: ubuntu-latest
    environment: __PRODUCTION__
    permissions:
      contents: read # write, where ship.yaml has `git`
      packages: read
    steps:
      - uses: actions/checkout@v4
__DEPLOY_STEPS__
      - run: exec ship promote __ENV__ __PRODUCTION__ --yes
