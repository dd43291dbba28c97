# Four CPUs as complete cores, with memory from their own NUMA nodes. docs/claims.md lists all
# parameters.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: parameters
spec:
  spec:
    devices:
      requests:
      - name: cpus
        exactly:
          deviceClassName: socket.dra.cpu
          capacity:
            requests:
              dra.cpu/cpu: "4"
      config:
      - requests: [cpus]
        opaque:
          driver: dra.cpu
          parameters:
            apiVersion: v1alpha1
            cpuConfig:
              cores: whole
              memory: local
              movable: false
---
apiVersion: v1
kind: Pod
metadata:
  name: parameters
spec:
  resourceClaims:
  - name: cpus
    resourceClaimTemplateName: parameters
  containers:
  - name: app
    image: docker.io/library/busybox:1.37
    command: [sh, -c, 'grep _allowed_list /proc/self/status; exec sleep infinity']
    resources:
      claims:
      - name: cpus
      limits:
        cpu: "4"  # A claim does not lower the node's allocatable CPU, so ask for as much again.
        memory: 64Mi
  terminationGracePeriodSeconds: 1
