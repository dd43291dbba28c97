# A GPU and four CPUs that must be on the same NUMA node: the pod stays pending until they can be.
# The GPU's driver has to publish the attribute; resource.kubernetes.io/pcieRoot is an alternative.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: gpu-same-numa-node
spec:
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.nvidia.com
      - name: cpus
        exactly:
          deviceClassName: numa.dra.cpu
          capacity:
            requests:
              dra.cpu/cpu: "4"
      constraints:
      - matchAttribute: resource.kubernetes.io/numaNode
        requests: [gpu, cpus]
---
apiVersion: v1
kind: Pod
metadata:
  name: gpu-same-numa-node
spec:
  resourceClaims:
  - name: gpu-and-cpus
    resourceClaimTemplateName: gpu-same-numa-node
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
