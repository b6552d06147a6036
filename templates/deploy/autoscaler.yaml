apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: __NAME__
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: __NAME__
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70 # of the request, not of a limit
