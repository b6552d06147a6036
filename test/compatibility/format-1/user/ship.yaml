# Every key of release 0.1.0, but for those in ship-keyless.yaml. It is loaded, and never deployed.
name: shop
images:
  - repository: registry.test/api
    name: api
    match: [api]
    inputs: [services/api, libs]
    tag: "api-{sha}"
    aliases: ["{env}"]
    bump: { digest: false, values: app.version }
    build:
      dockerfile: services/api/Dockerfile
      context: services/api
      target: release
      args: { EDITION: "${EDITION:-plain}" }
      secrets: { npm: env://NPM_TOKEN }
      platforms: [linux/amd64, linux/arm64]
      cacheFrom: registry.test/cache
      cacheTo: [registry.test/cache]
      program: buildah
  - repository: registry.test/web
    build:
      layers:
        base: scratch
        copy: { "dist/{arch}": /app }
        ignore: ["*.map"]
        dependencies: [node_modules]
        platforms: linux/amd64
        entrypoint: [/app/web]
        cmd: [serve]
        env: { PORT: "80" }
        workdir: /app
        user: "65534"
  - { repository: registry.test/tool, bump: false, build: { command: [./build.sh] } }
sbom: { scanner: syft, format: spdx, file: "sbom-{name}.json" }
sign: { key: cosign.key }
lint: { readiness-probe: error }
insecureRegistries: [registry.test]
environments:
  staging:
    default: true
    release: shop-staging
    context: staging
    namespace: shop
    manifests: [deploy, { command: [./render.sh] }]
    delivery: apply
    pipeline: pipeline.yaml
    deadline: 1m30s
    soak: 500ms
    restarts: 3
    health:
      - { kind: Database, ready: { condition: Ready }, failed: { path: status.phase, equals: Failed } }
      - { kind: Queue, ready: { path: status.ready, equals: true }, failed: { condition: Stalled } }
    verify:
      - { http: { service: shop, port: 80, path: /health, status: 200, contains: ok }, timeout: 5s, retries: 1 }
      - http: { url: "https://shop.test/" }
      - run: [./check.sh]
  production:
    manifests: { chart: chart, values: [production.yaml], set: { replicas: 3 } }
    delivery: argocd
    application: argocd/shop
    git: { push: true, repository: ../config, branch: main, pullRequest: true, forge: gitea, api: "https://git.test/api" }
    confirm: true
    branches: [main, release/*]
    requireSignature: cosign.pub
  edge:
    manifests: { chart: { repository: "https://charts.test", name: shop, version: 1.0.0 } }
    delivery: flux
    pipeline: deploy
    git: { forge: gitlab }
