# Training on two GPUs: the CPUs are divided between the NUMA nodes of the GPUs.
# The pod prints the command that a real image would run. See docs/recipes.md.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: training
spec:
  spec:
    devices:
      requests:
      - name: gpus
        exactly:
          deviceClassName: gpu.nvidia.com
          count: 2
      - name: cpus
        exactly:
          deviceClassName: machine.dra.cpu
          capacity:
            requests:
              dra.cpu/cpu: "4"
      config:
      - opaque:
          driver: dra.cpu
          parameters:
            cpuConfig:
              cores: whole
---
apiVersion: v1
kind: Pod
metadata:
  name: training
spec:
  resourceClaims:
  - name: cpus
    resourceClaimTemplateName: training
  containers:
  - name: app
    image: docker.io/library/busybox:1.37
    command:
    - sh
    - -c
    - |
      echo OMP_NUM_THREADS="$(($(nproc) / 2))" torchrun --nproc-per-node 2 train.py
      exec sleep infinity
    resources:
      claims:
      - name: cpus
      limits:
        cpu: "4"
        memory: 64Mi
  terminationGracePeriodSeconds: 1
