# One CPU from one NUMA node. It never moves.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: numa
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
  name: numa
spec:
  resourceClaims:
  - name: cpus
    resourceClaimTemplateName: numa
  containers:
  - name: app
    image: docker.io/library/busybox:1.37
    command: [sh, -c, 'echo "$DRA_CPUSET"; exec sleep infinity']
    resources:
      claims:
      - name: cpus
      limits:
        cpu: "1"  # A claim does not lower the node's allocatable CPU, so ask for as much again.
        memory: 64Mi
  terminationGracePeriodSeconds: 1
