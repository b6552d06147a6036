# A namespace for each pull request takes rights across the cluster. Apply this only to a cluster that holds nothing else:
#   kubectl apply --filename __FOLDER__/review-role.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ship-review
  namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ship-review
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ship-review }
subjects:
  - { kind: ServiceAccount, name: ship-review, namespace: default }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ship-review
rules:
  - { apiGroups: [""], resources: [namespaces], verbs: [get, create, delete] }
__RULES__
