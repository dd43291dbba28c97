image:
  # No image is published: build one from manifests/Containerfile, push it, and name it here.
  repository: localhost/dra-cpu
  tag: ""  # Empty: the chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The driver's configuration file, such as {reservedCPUs: "0-1"}. See docs/configuration.md.
# A change restarts the daemon on each node in turn.
driverConfig: {}
logFormat: text  # Or json.
verbose: false
extraArgs: []

# Where the node keeps things.
kubeletRootDir: /var/lib/kubelet
cdiDir: /var/run/cdi
nriSocket: /var/run/nri/nri.sock

deviceClasses:
  # false: another release of this chart owns the DeviceClasses and the policies on claims.
  create: true
  # false: leave the class named dra.cpu, and only that, to dra-driver-cpu's release.
  createDefault: true

# Budgets keep the scheduler from promising one CPU at several levels. See docs/levels.md.
budgets:
  # auto: if the cluster serves MutatingAdmissionPolicy. true: fail if it does not.
  enabled: auto
  # Whether requests for the class dra.cpu are charged too. A charged claim cannot go to a node that
  # still runs dra-driver-cpu, which publishes no budgets. auto: unless there is such a node, or
  # deviceClasses.createDefault is false.
  chargeDefaultClass: auto

# The last step before `helm uninstall`. See docs/uninstall.md.
uninstall:
  # true: stop the daemon, and run `dra-cpu release` once on each node that had it.
  releaseCPUs: false
  # Those nodes, for tools that render the chart without access to the cluster.
  nodes: []

healthzPort: 8080  # Serves /healthz, /readyz and /metrics.
# Both need the Prometheus Operator. Its selectors match `labels`.
podMonitor: {enabled: false, interval: 30s, labels: {}}
alerts: {enabled: false, labels: {}}

nameOverride: ""
fullnameOverride: ""
rbac: {create: true}
serviceAccount: {annotations: {}}

podAnnotations: {}
podLabels: {}
priorityClassName: system-node-critical
hostNetwork: false
nodeSelector: {kubernetes.io/os: linux}
affinity: {}
tolerations:
- operator: Exists
maxUnavailable: 1
resources:
  requests: {cpu: 50m, memory: 32Mi}
seLinuxOptions: {}  # Nodes that enforce SELinux need {type: spc_t}.

# dra-driver-cpu's values. Each works, or fails and names its equivalent.
args: {}
