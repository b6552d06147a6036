# What previewing needs: it can change nothing, and reads no Secret. An administrator applies this once:
#   kubectl apply --namespace NAMESPACE --filename __FOLDER__/preview-role.yaml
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
  # The release's kinds. Add any other that you add to the manifests.
__READ_KINDS__
  # Whether the pods will fit.
  - { apiGroups: [""], resources: [resourcequotas, limitranges], verbs: [list] }
