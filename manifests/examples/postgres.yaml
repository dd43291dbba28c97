# PostgreSQL on a CPU of its own. Its data ends with the pod. See docs/tutorial.md.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: one-cpu
spec:
  spec:
    devices:
      requests:
      - name: cpus
        exactly:
          deviceClassName: numa.dra.cpu
          capacity:
            requests:
              dra.cpu/cpu: "1"
---
apiVersion: v1
kind: Pod
metadata:
  name: postgres
spec:
  resourceClaims:
  - name: cpus
    resourceClaimTemplateName: one-cpu
  containers:
  - name: app
    image: localhost/postgres:test  # From `tests/cluster/fetch postgres-image`. Elsewhere, use your own.
    env:
    - {name: PGUSER, value: postgres}  # For psql and pgbench.
    resources:
      claims:
      - name: cpus
      limits:  # The requests default to these.
        cpu: "1"  # As much as it claims.
        memory: 512Mi
    readinessProbe:
      exec: {command: [pg_isready]}
      periodSeconds: 2
      timeoutSeconds: 10
  terminationGracePeriodSeconds: 5
