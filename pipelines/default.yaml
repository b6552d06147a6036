# From a commit to running pods. A step starts as soon as what it needs is there.
steps:
  - preflight
  - build
  - sbom
  - sign
  - bump
  - validate
  - commit
  - apply
  - rollout
  - verify
