# What deploying needs. An administrator applies this once to each environment's namespace:
#   kubectl apply --namespace NAMESPACE --filename cluster/deploy-role.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ship-deploy
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ship-deploy
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: ship-deploy }
subjects:
  - { kind: ServiceAccount, name: ship-deploy }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ship-deploy
rules:
  # The release's own kinds. Add any that you add to the manifests.
  - { apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch, delete] }
  - { apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch, delete] }
  - { apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch, create, patch, delete] }
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, create, patch, delete] }
  # Its configuration, and ship's lock and record.
  - { apiGroups: [""], resources: [configmaps], verbs: [get, list, create, update, patch, delete] }
  - { apiGroups: [""], resources: [secrets], verbs: [get, list, create, patch, delete] }
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, delete] }
  # Following the rollout, and explaining a failure.
  - { apiGroups: [""], resources: [pods, events], verbs: [list, watch] }
  - { apiGroups: [""], resources: [pods/log], verbs: [get] }
  - { apiGroups: [apps], resources: [replicasets], verbs: [list, watch] }
  - { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch] }
  # HTTP checks.
  - { apiGroups: [""], resources: [services/proxy, pods/proxy], verbs: [get] }
