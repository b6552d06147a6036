# What deploying needs. An administrator applies this once to each environment's namespace:
#   kubectl apply --namespace NAMESPACE --filename __FOLDER__/deploy-role.yaml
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
__RULES__
