image:
  # No image is published: push dra-cpu-image.tar to your registry, and name it here.
  repository: localhost/dra-cpu
  tag: ""  # Empty: the chart's appVersion.
  digest: ""  # Such as sha256:0123...; it replaces the tag.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The driver's configuration file, such as {reservedCPUs: "0-1"}. See docs/configuration.md.
# A change replaces the daemon on each node in turn.
driverConfig: {}
# Nodes that need other settings, as in {name: gpu, nodeSelector: {pool: gpu}, driverConfig: {...}}.
# Each pool is a DaemonSet. A node belongs to the first that it matches, and else to none.
pools: []
logFormat: text  # Or json.
verbose: false
extraArgs: []
extraEnv: []  # As in a container, such as {name: TZ, value: UTC}.
extraVolumes: []
extraVolumeMounts: []

# Where the node keeps things.
kubeletRootDir: /var/lib/kubelet
cdiDir: /var/run/cdi
nriSocket: /var/run/nri/nri.sock
criSocket: /run/containerd/containerd.sock  # CRI-O: /run/crio/crio.sock.

deviceClasses:
  # false: another release of this chart owns the DeviceClasses and the policies on claims.
  create: true
  # false: leave the class named dra.cpu, and only that, to dra-driver-cpu's release.
  createDefault: true

# Budgets keep the scheduler from promising one CPU at several levels. See docs/levels.md.
budgets:
  # auto: if the cluster serves MutatingAdmissionPolicy, and driverConfig publishes several levels.
  # true: also with one level, and fail if the cluster does not serve it.
  enabled: auto
  # Whether requests for the class dra.cpu are charged too. A charged claim cannot go to a node that
  # still runs dra-driver-cpu, which publishes no budgets. auto: if Helm sees that there is no such node,
  # and deviceClasses.createDefault is true. `helm template` cannot see that; see docs/gitops.md.
  chargeDefaultClass: auto

# Pins the containers that the kubelet's static policy would, with no change to their manifests.
# See docs/auto-claims.md.
autoClaims:
  enabled: false
  namespaces: []  # Or ["*"] for all. Others opt in with the label dra.cpu/auto=true.
  class: machine.dra.cpu
  cpuConfig: {movable: false}

# Lets a ResourceQuota count exclusive CPUs. See docs/quota.md.
quota: {enabled: false}

# When the node has no room for a claim that the scheduler sent there, the daemon deletes the pod, so
# that its controller makes a new one. See docs/troubleshooting.md.
reschedule: {enabled: true}

# Lets claims keep the host off their CPUs, and set their idle states and frequency. See docs/quiet.md.
tuning:
  enabled: false        # Mounts /proc/irq, parts of /sys and /run. See docs/security.md.
  kernelThreads: false  # Also moves kernel threads. Adds hostPID and CAP_SYS_NICE.
  # Places and caps the threads of mixed containers, and allows `workerThreads`. See docs/dpdk.md.
  # It makes the daemon privileged, with hostPID, and does not need `enabled`.
  threads: false

# The last step before `helm uninstall`. See docs/uninstall.md.
uninstall:
  # true: in place of the daemon, each pod gives its node's CPUs back, and is ready once it has.
  releaseCPUs: false

healthzPort: 8080  # Serves /healthz, /readyz and /metrics.
metrics:
  perPod: false  # true: that port also tells each claim's use, with its namespace, pod and name.
# Both need the Prometheus Operator. Its selectors match `labels`.
podMonitor: {enabled: false, interval: 30s, labels: {}}
# sourceURL is where your copy of this repository can be browsed, such as
# https://git.example/dra-cpu/blob/main. Alerts link to docs/alerts.md there.
alerts: {enabled: false, labels: {}, sourceURL: ""}
# A ConfigMap for Grafana's sidecar. No labels means grafana_dashboard: "1".
dashboard: {enabled: false, labels: {}}

nameOverride: ""
fullnameOverride: ""
rbac:
  create: true
  viewer: true  # A ClusterRole for `dra-cpu nodes`, `claims` and `explain`. Nobody is bound to it.
serviceAccount: {annotations: {}}

commonLabels: {}  # For every object and pod.
podAnnotations: {}
podLabels: {}
priorityClassName: system-node-critical
hostNetwork: false
nodeSelector: {kubernetes.io/os: linux}
affinity: {}
tolerations:
- operator: Exists
maxUnavailable: 1  # How many nodes are upgraded at a time.
# auto: on each of them, the old daemon runs until the new one is ready to take over.
# 0: it stops first, as it always does with hostNetwork.
maxSurge: auto
resources:
  requests: {cpu: 100m, memory: 32Mi}

# See docs/distributions.md.
seLinuxOptions: {}  # Nodes that enforce SELinux need {type: spc_t, level: s0}.
openshift:
  grantSCC: false  # true: let the driver's service account use the privileged SCC.

# dra-driver-cpu's values. Each works, or fails and names its equivalent.
args: {}
