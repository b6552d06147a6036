apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: __NAME__
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: __NAME__
