
__JOB__promote:
  extends: .ship__SUFFIX__
  needs: [__JOB__deploy]
  environment: __PRODUCTION__
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
      allow_failure: true
  script:
    - KUBECONFIG="$KUBECONFIG__SECRET__" ship promote __ENV__ __PRODUCTION__ --yes
