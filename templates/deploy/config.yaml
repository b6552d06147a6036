# A change here restarts the pods, and is undone with them.
apiVersion: v1
kind: ConfigMap
metadata:
  name: __NAME__
data:
  PORT: "__PORT__"
