# Images only. Needs no cluster.
steps:
  - preflight
  - build
  - sbom
  - sign
