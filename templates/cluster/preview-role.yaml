# What previewing needs: it can change nothing, and reads no Secret. An administrator applies this once:
#   kubectl apply --namespace NAMESPACE --filename cluster/preview-role.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ship-preview
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ship-preview
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: ship-preview }
subjects:
  - { kind: ServiceAccount, name: ship-preview }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ship-preview
rules:
  # The release's own kinds. Add any that you add to the manifests.
  - { apiGroups: [""], resources: [configmaps, services], verbs: [get, list] }
  - { apiGroups: [apps], resources: [deployments], verbs: [get, list] }
  - { apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list] }
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list] }
  # Whether the pods will fit.
  - { apiGroups: [""], resources: [resourcequotas, limitranges], verbs: [list] }
