apiVersion: apps/v1
kind: Deployment
metadata:
  name: greeter
spec:
  replicas: 3
  minReadySeconds: 0 # a real service wants a few
  strategy:
    rollingUpdate:
      maxSurge: 100%
      maxUnavailable: 0
  selector:
    matchLabels:
      app: greeter
  template:
    metadata:
      labels:
        app: greeter
    spec:
      terminationGracePeriodSeconds: 10
      containers:
        - name: greeter
          image: REPOSITORY:unbuilt # ship sets the tag and the digest
          envFrom:
            - configMapRef:
                name: greeter
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /
              port: http
            periodSeconds: 1
          lifecycle:
            preStop:
              exec:
                command: [sleep, "1"] # a real service wants 5 to 15 seconds
          resources:
            requests:
              cpu: 10m
              memory: 16Mi
            limits:
              memory: 32Mi
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
