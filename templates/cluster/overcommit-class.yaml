# Only for a cluster that runs InditexTech's k8s-overcommit-operator. It sets each request to limit × ratio, for pods
# (or namespaces) labelled inditex.com/overcommit-class: development. `ship preview` shows the requests that result.
apiVersion: overcommit.inditex.dev/v1alphav1
kind: OvercommitClass
metadata:
  name: development
spec:
  cpuOvercommit: 0.25
  memoryOvercommit: 0.8 # under 0.7, pods invite eviction
  isDefault: false
  excludedNamespaces: ^kube- # an empty expression would exclude every namespace
