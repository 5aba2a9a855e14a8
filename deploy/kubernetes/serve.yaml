apiVersion: apps/v1
kind: Deployment
metadata:
  name: warmstart-serve
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: warmstart, app.kubernetes.io/component: serve}
  template:
    metadata:
      labels: {app.kubernetes.io/name: warmstart, app.kubernetes.io/component: serve}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: warmstart
          args: [serve, --host, 0.0.0.0, --port, "8734"]
          envFrom:
            - secretRef: {name: warmstart}
          ports:
            - {name: http, containerPort: 8734}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          # /healthz fails while the server is away, which a restart would not mend.
          livenessProbe:
            httpGet: {path: /livez, port: http}
            initialDelaySeconds: 15
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: warmstart
spec:
  selector: {app.kubernetes.io/name: warmstart, app.kubernetes.io/component: serve}
  ports:
    - {name: http, port: 8734, targetPort: http}
