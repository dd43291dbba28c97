# A GPU and four CPUs in one claim. The CPUs are taken from next to the GPU if they fit there;
# otherwise the pod starts anyway, and gets an Event.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: gpu
spec:
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.nvidia.com
      - name: cpus
        exactly:
          deviceClassName: machine.dra.cpu
          capacity:
            requests:
              dra.cpu/cpu: "4"
---
apiVersion: v1
kind: Pod
metadata:
  name: gpu
spec:
  resourceClaims:
  - name: gpu-and-cpus
    resourceClaimTemplateName: gpu
  containers:
  - name: app
    image: docker.io/library/busybox:1.37
    command: [sh, -c, 'echo "$DRA_CPUSET"; exec sleep infinity']
    resources:
      claims:
      - name: gpu-and-cpus
      limits:
        cpu: "4"  # A claim does not lower the node's allocatable CPU, so ask for as much again.
        memory: 64Mi
  terminationGracePeriodSeconds: 1
