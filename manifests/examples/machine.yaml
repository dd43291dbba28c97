# Ten CPUs from anywhere, as close together as the free ones allow. They may move to make room for
# a socket or NUMA claim; /run/dra-cpu/cpuset always holds the current ones.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: machine
spec:
  spec:
    devices:
      requests:
      - name: cpus
        exactly:
          deviceClassName: machine.dra.cpu
          capacity:
            requests:
              dra.cpu/cpu: "10"
---
apiVersion: v1
kind: Pod
metadata:
  name: machine
spec:
  resourceClaims:
  - name: cpus
    resourceClaimTemplateName: machine
  containers:
  - name: app
    image: docker.io/library/busybox:1.37
    command: [sh, -c, 'cat /run/dra-cpu/cpuset; exec sleep infinity']
    resources:
      claims:
      - name: cpus
      limits:
        cpu: "10"  # A claim does not lower the node's allocatable CPU, so ask for as much again.
        memory: 64Mi
  terminationGracePeriodSeconds: 1
