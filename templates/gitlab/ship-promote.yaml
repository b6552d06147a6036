
promote:
  extends: .ship
  needs: [deploy]
  environment: __PRODUCTION__
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
      allow_failure: true
  script:
    - ship promote __ENV__ __PRODUCTION__ --yes
