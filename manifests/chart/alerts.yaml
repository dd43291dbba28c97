# A plain Prometheus rule file. It expects the labels `job` and `node` that the PodMonitor sets.
# Each runbook_url is a path in the repository. The chart puts alerts.sourceURL before it.
groups:
- name: dra-cpu
  rules:
  - alert: DraCpuDown
    expr: up{job="dra-cpu"} == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: dra-cpu does not answer on {{ $labels.node }}.
      description: Pods with CPU claims cannot start or finish there. Read the daemon's log.
      runbook_url: docs/alerts.md#dracpudown
  # A daemon whose pod is gone is no longer a target. kube-state-metrics, if it runs, tells which nodes left.
  - alert: DraCpuVanished
    expr: >
      group by (node) (last_over_time(up{job="dra-cpu"}[6h]))
        unless on (node) up{job="dra-cpu"}
        unless on (node) (last_over_time(kube_node_info[6h]) unless on (node) kube_node_info)
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: dra-cpu no longer has a pod on {{ $labels.node }}.
      description: Unless the node has left, check its labels and taints against the DaemonSet.
      runbook_url: docs/alerts.md#dracpuvanished
  # With `pinning: off` the daemon is ready without a connection.
  - alert: DraCpuRuntimeDisconnected
    expr: dra_cpu_nri_connected == 0 and dra_cpu_ready == 0
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: dra-cpu has lost the container runtime on {{ $labels.node }}.
      description: New containers can run on claimed CPUs. Run `kubectl dra-cpu doctor --node {{ $labels.node }}`.
      runbook_url: docs/alerts.md#dracpuruntimedisconnected
  - alert: DraCpuNotExclusive
    expr: dra_cpu_exclusivity_violations > 0
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: Containers on {{ $labels.node }} do not have their claims' CPUs to themselves.
      description: Run `kubectl dra-cpu doctor --node {{ $labels.node }}`. It names them, and the cause.
      runbook_url: docs/alerts.md#dracpunotexclusive
  - alert: DraCpuClaimsDisturbed
    expr: dra_cpu_disturbed_claims > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The host takes CPU time from busy claims on {{ $labels.node }}.
      description: Find them with `kubectl dra-cpu top --node {{ $labels.node }}`, and make them quiet.
      runbook_url: docs/alerts.md#dracpuclaimsdisturbed
  - alert: DraCpuPoolStarved
    expr: dra_cpu_pool_requested_cpus > dra_cpu_pool_cpus
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The shared pool on {{ $labels.node }} has fewer CPUs than its containers request.
      description: Look for the Event CPURequestBelowClaim, or set uncoveredClaims to refuse.
      runbook_url: docs/alerts.md#dracpupoolstarved
  - alert: DraCpuNotReady
    expr: dra_cpu_ready == 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: dra-cpu is not ready on {{ $labels.node }}.
      description: Run `kubectl dra-cpu doctor --node {{ $labels.node }}`.
      runbook_url: docs/alerts.md#dracpunotready
  - alert: DraCpuClaimsFailing
    expr: increase(dra_cpu_prepare_claims_total{result="error"}[5m]) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Claims keep failing on {{ $labels.node }}.
      description: Run `kubectl dra-cpu explain` on the pods that wait there.
      runbook_url: docs/alerts.md#dracpuclaimsfailing
  - alert: DraCpuClaimsStranded
    expr: dra_cpu_stranded_claims > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Claims on {{ $labels.node }} hold CPUs that are offline or no longer grantable.
      description: Find them with `kubectl dra-cpu doctor --node {{ $labels.node }}`, and recreate their pods.
      runbook_url: docs/alerts.md#dracpuclaimsstranded
  - alert: DraCpuRepliesSlow
    expr: >
      histogram_quantile(0.99,
        sum by (node, le) (rate(dra_cpu_nri_request_duration_seconds_bucket[10m]))) > 0.2
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: dra-cpu answers the container runtime slowly on {{ $labels.node }}.
      description: The runtime drops a plugin after 2 s. Raise the daemon's CPU request.
      runbook_url: docs/alerts.md#dracpurepliesslow
  - alert: DraCpuApiErrors
    expr: increase(dra_cpu_api_errors_total[5m]) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: dra-cpu's API requests keep failing on {{ $labels.node }}.
      description: Published capacity may be stale, and new claims may wait. Read the daemon's log.
      runbook_url: docs/alerts.md#dracpuapierrors
