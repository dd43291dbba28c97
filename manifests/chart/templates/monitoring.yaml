{{- if (.Values.podMonitor).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "dra-cpu.metadata" . | nindent 2 }}
    {{- with .Values.podMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "dra-cpu.daemonLabels" . | nindent 6 }}
  podMetricsEndpoints:
  - port: http
    interval: {{ .Values.podMonitor.interval }}
    relabelings:
    - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
    - {replacement: dra-cpu, targetLabel: job}
{{- end }}
{{- if (.Values.alerts).enabled }}
{{- $rules := (.Files.Get "alerts.yaml" | fromYaml) }}
{{- if not (include "dra-cpu.pins" .) }}
  {{- $group := first $rules.groups }}
  {{- range $group.rules }}
    {{- if eq .alert "DraCpuRuntimeDisconnected" }}
      {{- $_ := set $group "rules" (without $group.rules .) }}
    {{- end }}
  {{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "dra-cpu.metadata" . | nindent 2 }}
    {{- with .Values.alerts.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- toYaml $rules | nindent 2 }}
{{- end }}
