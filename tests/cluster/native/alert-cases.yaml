# For `promtool test rules`. Each node has one fault, from the start or from minute 2.
rule_files: [../../../manifests/chart/alerts.yaml]
tests:
- interval: 1m
  input_series:
  - {series: 'up{job="dra-cpu", node="healthy"}', values: 1x30}
  - {series: 'dra_cpu_ready{node="healthy"}', values: 1x30}
  - {series: 'dra_cpu_pool_cpus{node="healthy"}', values: 2x30}
  - {series: 'dra_cpu_pool_requested_cpus{node="healthy"}', values: 2x30}
  - {series: 'dra_cpu_api_errors_total{node="healthy"}', values: 0 7x29}
  - {series: 'dra_cpu_disturbed_claims{node="healthy"}', values: 0x30}
  - {series: 'dra_cpu_disturbed_claims{node="briefly-disturbed"}', values: 0x21 1x3 0x4}
  - {series: 'dra_cpu_nri_connected{node="pinning-off"}', values: 0x30}
  - {series: 'dra_cpu_ready{node="pinning-off"}', values: 1x30}
  - {series: 'up{job="dra-cpu", node="upgraded", pod="old"}', values: 1 1 stale}
  - {series: 'up{job="dra-cpu", node="upgraded", pod="new"}', values: _x3 1x27}
  - {series: 'up{job="dra-cpu", node="scaled-away"}', values: 1 1 stale}
  - {series: 'kube_node_info{node="scaled-away"}', values: 1 1 stale}

  - {series: 'up{job="dra-cpu", node="down"}', values: 0x30}
  - {series: 'up{job="dra-cpu", node="vanished"}', values: 1 1 stale}
  - {series: 'kube_node_info{node="vanished"}', values: 1x30}
  - {series: 'dra_cpu_nri_connected{node="disconnected"}', values: 0x30}
  - {series: 'dra_cpu_ready{node="disconnected"}', values: 0x30}
  - {series: 'dra_cpu_exclusivity_violations{node="intruded"}', values: 1x30}
  - {series: 'dra_cpu_disturbed_claims{node="disturbed"}', values: 1x30}
  - {series: 'dra_cpu_pool_cpus{node="starved"}', values: 1x30}
  - {series: 'dra_cpu_pool_requested_cpus{node="starved"}', values: 100x30}
  - {series: 'dra_cpu_prepare_claims_total{node="failing", result="error"}', values: 0+1x30}
  - {series: 'dra_cpu_stranded_claims{node="stranded"}', values: 1x30}
  - {series: 'dra_cpu_nri_request_duration_seconds_bucket{node="slow", le="0.25"}', values: 0x30}
  - {series: 'dra_cpu_nri_request_duration_seconds_bucket{node="slow", le="+Inf"}', values: 0+1x30}
  - {series: 'dra_cpu_api_errors_total{node="refused"}', values: 0+1x30}
  promql_expr_test:
  - expr: &firing group by (alertname, node) (ALERTS{alertstate="firing"})
    eval_time: 3m
    exp_samples:
    - {labels: '{alertname="DraCpuRuntimeDisconnected", node="disconnected"}', value: 1}
    - {labels: '{alertname="DraCpuNotExclusive", node="intruded"}', value: 1}
  - expr: *firing
    eval_time: 25m
    exp_samples:
    - {labels: '{alertname="DraCpuDown", node="down"}', value: 1}
    - {labels: '{alertname="DraCpuVanished", node="vanished"}', value: 1}
    - {labels: '{alertname="DraCpuRuntimeDisconnected", node="disconnected"}', value: 1}
    - {labels: '{alertname="DraCpuNotReady", node="disconnected"}', value: 1}
    - {labels: '{alertname="DraCpuNotExclusive", node="intruded"}', value: 1}
    - {labels: '{alertname="DraCpuClaimsDisturbed", node="disturbed"}', value: 1}
    - {labels: '{alertname="DraCpuPoolStarved", node="starved"}', value: 1}
    - {labels: '{alertname="DraCpuClaimsFailing", node="failing"}', value: 1}
    - {labels: '{alertname="DraCpuClaimsStranded", node="stranded"}', value: 1}
    - {labels: '{alertname="DraCpuRepliesSlow", node="slow"}', value: 1}
    - {labels: '{alertname="DraCpuApiErrors", node="refused"}', value: 1}
