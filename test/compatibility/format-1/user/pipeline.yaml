# Every key of a pipeline file in release 0.1.0.
extends: default
steps:
  - { name: migrate, before: apply, job: job.yaml, irreversible: true }
  - { name: e2e, after: rollout, run: [./e2e.sh], undo: [./clean.sh], timeout: 5m, retries: 1 }
  - { name: notify, uses: ./task.mjs }
