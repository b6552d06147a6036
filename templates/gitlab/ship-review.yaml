
# An environment for each merge request. Needs the file variable KUBECONFIG_REVIEW.
review:
  extends: .ship
  resource_group: review/$CI_MERGE_REQUEST_IID
  environment:
    name: review/$CI_MERGE_REQUEST_IID
    on_stop: stop-review
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - PR="$CI_MERGE_REQUEST_IID" KUBECONFIG="$KUBECONFIG_REVIEW" ship deploy review --retry --comment

stop-review:
  extends: .ship
  resource_group: review/$CI_MERGE_REQUEST_IID
  environment:
    name: review/$CI_MERGE_REQUEST_IID
    action: stop
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: manual
      allow_failure: true
  script:
    - PR="$CI_MERGE_REQUEST_IID" KUBECONFIG="$KUBECONFIG_REVIEW" ship destroy review --yes
