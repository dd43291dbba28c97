# Five exclusive CPUs for the dataplane, and half a shared one for everything else.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: dpdk
spec:
  spec:
    devices:
      requests:
      - name: dataplane
        exactly:
          deviceClassName: numa.dra.cpu  # NUMA claims never move, so pinned threads stay pinned.
          capacity:
            requests:
              dra.cpu/cpu: "5"
---
apiVersion: v1
kind: Pod
metadata:
  name: dpdk
spec:
  resourceClaims:
  - name: dataplane
    resourceClaimTemplateName: dpdk
  containers:
  - name: testpmd
    image: registry.example/dpdk:22.11  # Any image with a shell and dpdk-testpmd.
    # Threads start on the shared CPUs, and DPDK moves each worker to an exclusive one.
    command: [/opt/dra-cpu/bin/dra-cpu-exec, --cpus, shared, --, sh, -c]
    args:
    - >
      exec dpdk-testpmd --lcores "$DRA_DPDK_LCORES"
      --no-huge -m 256 --no-pci --vdev net_null0 --vdev net_null1
      -- --total-num-mbufs=4096 --stats-period 1
    resources:
      claims:
      - name: dataplane
      # Asking for more than it claims adds a shared CPU. The limit never throttles the workers.
      limits:
        cpu: "5.5"
        memory: 512Mi
