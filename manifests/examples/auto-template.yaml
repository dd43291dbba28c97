# What automatic claims ask for in one namespace, which also needs the label dra.cpu/auto=true.
# The size of the first request is filled in for each container.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: dra-cpu-auto
spec:
  spec:
    devices:
      requests:
      - name: cpus
        exactly:
          deviceClassName: machine.dra.cpu
      config:
      - opaque:
          driver: dra.cpu
          parameters:
            cpuConfig:
              movable: false  # As under the static policy, the CPUs never change.
