apiVersion: apps/v1
kind: Deployment
metadata:
  name: __NAME__
  annotations:
    # Once the service has a port for its health checks alone, move the probes there and drop this.
    ship/lint-ignore: probe-traffic-port
spec:
  # No replicas: the autoscaler sets them.
  minReadySeconds: 5
  strategy:
    rollingUpdate:
      maxSurge: 50%
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: __NAME__
  template:
    metadata:
      labels:
        app.kubernetes.io/name: __NAME__
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30 # the preStop sleep is counted inside this
      containers:
        - name: __NAME__
          image: __REPOSITORY__:unbuilt # ship sets the tag and the digest
          envFrom:
            - configMapRef:
                name: __NAME__
          ports:
            - name: http
              containerPort: __PORT__
          startupProbe: # a minute to start listening
            tcpSocket:
              port: http
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe: # may check a database: failing it only takes the pod out of the Service
            httpGet:
              path: __HEALTH__
              port: http
            periodSeconds: 2
          livenessProbe: # must not: failing it restarts the container
            tcpSocket:
              port: http
            periodSeconds: 10
            failureThreshold: 3
          lifecycle:
            preStop: # requests keep coming for a moment after a pod starts to stop; needs Kubernetes 1.30
              sleep:
                seconds: 10
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
            limits:
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
