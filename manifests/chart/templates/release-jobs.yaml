{{- if .Values.uninstall.releaseCPUs }}
{{- /* The nodes of this release's pods: the daemon's or, in a repeated upgrade, these jobs' own. */}}
{{- $nodes := .Values.uninstall.nodes }}
{{- $labels := include "dra-cpu.releaseLabels" . | fromYaml }}
{{- range (lookup "v1" "Pod" .Release.Namespace "").items }}
  {{- $own := pick (.metadata.labels | default dict) "app.kubernetes.io/name" "app.kubernetes.io/instance" }}
  {{- if and .spec.nodeName (deepEqual $own $labels) }}
    {{- $nodes = append $nodes .spec.nodeName }}
  {{- end }}
{{- end }}
{{- if not $nodes }}
  {{- fail "uninstall.releaseCPUs: found no node that runs this release. List the nodes in uninstall.nodes" }}
{{- end }}
{{- if include "dra-cpu.pins" . }}
{{- range uniq $nodes }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "dra-cpu.fullname" $ }}-release-{{ sha256sum . | trunc 9 }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "dra-cpu.labels" $ | nindent 4 }}
spec:
  template:
    metadata:
      labels:
        {{- include "dra-cpu.releaseLabels" $ | nindent 8 }}
        app.kubernetes.io/component: release
      annotations: {{ toJson $.Values.podAnnotations }}
    spec:
      nodeName: {{ quote . }}
      restartPolicy: OnFailure  # It fails for as long as the daemon still runs.
      automountServiceAccountToken: false
      {{- include "dra-cpu.podSpec" $ | nindent 6 }}
      containers:
      - {{ include "dra-cpu.container" $ | indent 8 | trim }}
        args: [release]
{{- end }}
{{- end }}
{{- end }}
