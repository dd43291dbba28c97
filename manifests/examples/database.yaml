# A database: two whole cores, with memory and huge pages set aside on their NUMA node.
# The pod takes its huge pages, and prints the command that a real image would run. See docs/recipes.md.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: database
spec:
  spec:
    devices:
      requests:
      - name: cpus
        exactly:
          deviceClassName: numa.dra.cpu
          capacity:
            requests:
              dra.cpu/cpu: "4"
              dra.cpu/memory: 256Mi
              dra.cpu/hugepages2Mi: 32Mi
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
  name: database
spec:
  resourceClaims:
  - name: cpus
    resourceClaimTemplateName: database
  containers:
  - name: app
    image: docker.io/library/busybox:1.37
    command:
    - sh
    - -c
    - |
      fallocate -l 32M /hugepages/buffers &&
        echo postgres -c huge_pages=on -c shared_buffers=16MB -c max_parallel_workers="$(nproc)"
      exec sleep infinity
    resources:
      claims:
      - name: cpus
      limits:  # The claim does not replace these.
        cpu: "4"
        memory: 256Mi
        hugepages-2Mi: 32Mi
    volumeMounts:
    - {name: hugepages, mountPath: /hugepages}
  volumes:
  - name: hugepages
    emptyDir: {medium: HugePages}
  terminationGracePeriodSeconds: 1
