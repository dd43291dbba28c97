{{/* A parent chart may rename this one to an alias such as draCpu, which no object may be named. */}}
{{- define "dra-cpu.name" -}}
{{ .Values.nameOverride | default (lower .Chart.Name | replace "_" "-") | trunc 45 | trimSuffix "-" }}
{{- end }}

{{/* Short enough for the suffixes that the templates add. */}}
{{- define "dra-cpu.fullname" -}}
{{- $name := include "dra-cpu.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 45 | trimSuffix "-" }}
{{- end }}

{{- define "dra-cpu.releaseLabels" -}}
app.kubernetes.io/name: {{ include "dra-cpu.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "dra-cpu.daemonLabels" -}}
{{ include "dra-cpu.releaseLabels" . }}
app.kubernetes.io/component: daemon
{{- with .Pool }}
dra.cpu/pool: {{ quote . }}
{{- end }}
{{- end }}

{{- define "dra-cpu.chartLabels" -}}
{{ include "dra-cpu.releaseLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* The chart's own labels win over commonLabels, since selectors and Helm rely on them. */}}
{{- define "dra-cpu.labels" -}}
{{ merge (include "dra-cpu.chartLabels" . | fromYaml) (.Values.commonLabels | default dict) | toYaml }}
{{- end }}

{{- define "dra-cpu.metadata" -}}
name: {{ include "dra-cpu.fullname" . }}{{ with .Pool }}-{{ . }}{{ end }}
namespace: {{ .Release.Namespace }}
labels: {{- include "dra-cpu.labels" . | nindent 2 }}
{{- end }}
