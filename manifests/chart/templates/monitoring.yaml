{{- include "dra-cpu.readValues" . }}
{{- if (.Values.podMonitor).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- mergeOverwrite (include "dra-cpu.metadata" . | fromYaml) (dict "labels" (.Values.podMonitor.labels | default dict)) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "dra-cpu.daemonLabels" . | nindent 6 }}
  podMetricsEndpoints:
  - port: http
    interval: {{ .Values.podMonitor.interval }}
    honorLabels: true  # A claim's namespace and pod win over the daemon's own.
    relabelings:
    - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
    - {replacement: dra-cpu, targetLabel: job}
{{- end }}
{{- if (.Values.alerts).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- mergeOverwrite (include "dra-cpu.metadata" . | fromYaml) (dict "labels" (.Values.alerts.labels | default dict)) | toYaml | nindent 2 }}
{{- $rules := .Files.Get "alerts.yaml" | fromYaml }}
{{- with $source := .Values.alerts.sourceURL }}
  {{- range (first $rules.groups).rules }}
    {{- $_ := set .annotations "runbook_url" (printf "%s/%s" (trimSuffix "/" $source) .annotations.runbook_url) }}
  {{- end }}
{{- end }}
spec: {{- toYaml $rules | nindent 2 }}
{{- end }}
{{- if (.Values.dashboard).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "dra-cpu.fullname" . }}-dashboard
  namespace: {{ .Release.Namespace }}
  labels: {{- mergeOverwrite (include "dra-cpu.labels" . | fromYaml) (.Values.dashboard.labels | default (dict "grafana_dashboard" "1")) | toYaml | nindent 4 }}
data:
  dra-cpu.json: {{ .Files.Get "dashboard.json" | quote }}
{{- end }}
