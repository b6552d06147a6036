# The keys and forms that those in ship.yaml exclude.
name: shop
sbom: false
sign:
  keyless: { identity: "https://ci.test/*", issuer: "https://issuer.test" }
  args: [--signing-config=sigstore.json]
environments:
  staging: { manifests: deploy, pipeline: build, git: { forge: github } }
