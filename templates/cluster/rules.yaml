  # The release's kinds, and the copies that a canary makes. Add any other kind that you add to the manifests.
__KINDS__
  # Ship's lock. Its record is a ConfigMap and Secrets.
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, create, update, delete] }
  # Following the rollout, and explaining a failure.
  - { apiGroups: [""], resources: [pods, events], verbs: [get, list, watch] }
  - { apiGroups: [""], resources: [pods/log], verbs: [get] }
  - { apiGroups: [apps], resources: [replicasets, controllerrevisions], verbs: [get, list, watch] }
  - { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch] }
  # HTTP checks. There is no pods/exec: that is for people.
  - { apiGroups: [""], resources: [services/proxy, pods/proxy], verbs: [get] }
  - { apiGroups: [""], resources: [pods/portforward], verbs: [get, create] }
  # Whether the pods will fit, and what they use.
  - { apiGroups: [""], resources: [resourcequotas, limitranges], verbs: [list] }
  - { apiGroups: [metrics.k8s.io], resources: [pods], verbs: [get, list] }
