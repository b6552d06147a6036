
# An environment for each merge request. Needs the file variable KUBECONFIG_REVIEW.
__JOB__review:
  extends: .ship__SUFFIX__
  resource_group: review__SUFFIX__/$CI_MERGE_REQUEST_IID
  environment:
    name: review__SUFFIX__/$CI_MERGE_REQUEST_IID
    on_stop: __JOB__stop-review
    auto_stop_in: 1 week
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - PR="$CI_MERGE_REQUEST_IID" KUBECONFIG="$KUBECONFIG_REVIEW" ship deploy review --retry --comment

__JOB__stop-review:
  extends: .ship__SUFFIX__
  resource_group: review__SUFFIX__/$CI_MERGE_REQUEST_IID
  environment:
    name: review__SUFFIX__/$CI_MERGE_REQUEST_IID
    action: stop
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: manual
      allow_failure: true
  script:
    - PR="$CI_MERGE_REQUEST_IID" KUBECONFIG="$KUBECONFIG_REVIEW" ship destroy review --yes
