# Deploys the images that an earlier job built from this commit. Writes nothing to the registry.
steps:
  - preflight
  - find-images
  - bump
  - validate
  - commit
  - apply
  - rollout
  - verify
