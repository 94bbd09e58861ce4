# Scales a Deployment to the count that replicas.yml records. Replace `shop`, `api` and `db` with
# your namespace, your Deployment and its job, and your pool, and set Prometheus's address.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: api
  namespace: shop
spec:
  scaleTargetRef:
    name: api
  minReplicaCount: 1
  maxReplicaCount: 20
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          # Lets new replicas take load, and a pool find a saturated dependency, before the next step.
          stabilizationWindowSeconds: 60
        scaleDown:
          stabilizationWindowSeconds: 300
  # Add no trigger on CPU. Kubernetes follows the highest, so it would add replicas that the rules hold back.
  triggers:
    - type: prometheus
      # With a threshold of 1, the query's value is the replica count.
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        query: littlepool:replicas:wanted{namespace="shop",job="api",pool="db"}
        threshold: "1"
        # No data is an error, which keeps the count, and not a zero.
        ignoreNullValues: "false"
