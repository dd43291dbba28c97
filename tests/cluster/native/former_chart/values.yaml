# Every value that dra-driver-cpu's chart has, at its default but for the image's registry.
affinity: {}
args: {cpuDeviceMode: "", exposePCIeRoots: false, groupBy: "", hostnameOverride: "", logLevel: 4, reservedCPUs: ""}
driverConfig: {}
extraVolumeMounts: []
extraVolumes: []
fullnameOverride: ""
healthzPath: /healthz
healthzPort: 8080
image: {pullPolicy: IfNotPresent, repository: registry.example/dra-driver-cpu, tag: ""}
imagePullSecrets: []
kubeletRootDir: /var/lib/kubelet
nameOverride: ""
nodeSelector: {}
podAnnotations: {}
podLabels: {}
rbac: {create: true}
resources: {limits: {}, requests: {cpu: 100m, memory: 50Mi}}
serviceAccount: {annotations: {}}
tolerations: [{effect: NoSchedule, operator: Exists}]
