apiVersion: v1
kind: ConfigMap
metadata:
  name: greeter
data:
  GREETING: hello
  FAULT: none
