# What automatic claims ask for in one namespace, in place of the chart's autoClaims.class and cpuConfig.
# Only the class of the first request and the parameters count.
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
