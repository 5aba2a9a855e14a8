apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: warmstart-work
spec:
  scaleTargetRef:
    name: warmstart-work
  # Never 0: with no worker, a new session would wait for a scrape, a poll and a pod before it is served.
  minReplicaCount: 1
  maxReplicaCount: 8
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090  # replace with yours
        # Every `serve` reports the whole server, so namespaces are added up and replicas are not.
        query: max(sum by (instance) (warmstart_backlog))
        threshold: "500"  # entries for each worker
