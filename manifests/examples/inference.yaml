# CPU inference of a language model: four fast cores with a cache of their own, one thread on each.
# The pod prints the command that a real image would run. See docs/recipes.md.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: inference
spec:
  spec:
    devices:
      requests:
      - name: cpus
        exactly:
          deviceClassName: socket.dra.cpu
          capacity:
            requests:
              dra.cpu/cpu: "8"
      config:
      - opaque:
          driver: dra.cpu
          parameters:
            cpuConfig:
              cache: whole
              threads: one
              coreType: performance
              memory: local
---
apiVersion: v1
kind: Pod
metadata:
  name: inference
spec:
  resourceClaims:
  - name: cpus
    resourceClaimTemplateName: inference
  containers:
  - name: app
    image: docker.io/library/busybox:1.37
    command:
    - sh
    - -c
    - |
      echo llama-server --threads "$(nproc)" --model /models/model.gguf
      exec sleep infinity
    resources:
      claims:
      - name: cpus
      limits:
        cpu: "8"
        memory: 64Mi
  terminationGracePeriodSeconds: 1
