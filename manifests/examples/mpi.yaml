# MPI ranks on one node: a core for each, spread over the NUMA nodes for their memory bandwidth.
# The pod prints the command that a real image would run. See docs/recipes.md.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: mpi
spec:
  spec:
    devices:
      requests:
      - name: cpus
        exactly:
          deviceClassName: machine.dra.cpu
          capacity:
            requests:
              dra.cpu/cpu: "6"
      config:
      - opaque:
          driver: dra.cpu
          parameters:
            cpuConfig:
              threads: one
              spread: numa
---
apiVersion: v1
kind: Pod
metadata:
  name: mpi
spec:
  resourceClaims:
  - name: cpus
    resourceClaimTemplateName: mpi
  containers:
  - name: app
    image: docker.io/library/busybox:1.37
    command:
    - sh
    - -c
    - |
      echo mpirun -np "$(nproc)" --map-by numa --bind-to core ./solver
      exec sleep infinity
    resources:
      claims:
      - name: cpus
      limits:
        cpu: "6"
        memory: 64Mi
  terminationGracePeriodSeconds: 1
