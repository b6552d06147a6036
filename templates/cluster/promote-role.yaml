# Lets the deploy account of __PRODUCTION__ read which release runs in __ENV__. An administrator applies this once:
#   kubectl apply --namespace __ENV_NAMESPACE__ --filename __FOLDER__/promote-role.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ship-promote
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: ship-promote }
subjects:
  - { kind: ServiceAccount, name: ship-deploy, namespace: __PRODUCTION_NAMESPACE__ }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ship-promote
rules:
  - { apiGroups: [""], resources: [configmaps], verbs: [get] }
