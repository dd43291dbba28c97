# Six CPUs from one socket. They may move within it to make room for a NUMA claim;
# /run/dra-cpu/cpuset always holds the current ones.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: socket
spec:
  spec:
    devices:
      requests:
      - name: cpus
        exactly:
          deviceClassName: socket.dra.cpu
          capacity:
            requests:
              dra.cpu/cpu: "6"
---
apiVersion: v1
kind: Pod
metadata:
  name: socket
spec:
  resourceClaims:
  - name: cpus
    resourceClaimTemplateName: socket
  containers:
  - name: app
    image: docker.io/library/busybox:1.37
    command: [sh, -c, 'cat /run/dra-cpu/cpuset; exec sleep infinity']
    resources:
      claims:
      - name: cpus
      limits:
        cpu: "6"  # A claim does not lower the node's allocatable CPU, so ask for as much again.
        memory: 64Mi
  terminationGracePeriodSeconds: 1
