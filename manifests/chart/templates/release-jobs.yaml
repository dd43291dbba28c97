{{- if .Values.uninstall.releaseCPUs }}
{{- $pools := dict }}
{{- include "dra-cpu.pools" (list . $pools) }}
{{- /* By node, the pool of this release's pod: the daemon's or, in a repeated upgrade, these jobs' own. */}}
{{- $nodes := dict }}
{{- $labels := include "dra-cpu.releaseLabels" . | fromYaml }}
{{- range (lookup "v1" "Pod" .Release.Namespace "").items }}
  {{- $own := pick (.metadata.labels | default dict) "app.kubernetes.io/name" "app.kubernetes.io/instance" }}
  {{- if and .spec.nodeName (deepEqual $own $labels) }}
    {{- $_ := set $nodes .spec.nodeName (get .metadata.labels "dra.cpu/pool") }}
  {{- end }}
{{- end }}
{{- $pinning := include "dra-cpu.countPools" (list . "dra-cpu.pins") | atoi }}
{{- range .Values.uninstall.nodes }}
  {{- if and (not (hasKey $nodes .)) (gt $pinning 0) (lt $pinning (len $pools.all)) }}
    {{- fail (printf "uninstall.nodes: the pool of %s is not known, and only some pools have pinning on. List only the nodes that have, and set pools=null and driverConfig.pinning=nri" .) }}
  {{- end }}
  {{- $_ := set $nodes . (get $nodes .) }}
{{- end }}
{{- if not $nodes }}
  {{- fail "uninstall.releaseCPUs: found no node that runs this release. List the nodes in uninstall.nodes" }}
{{- end }}
{{- range $node, $name := $nodes }}
{{- $pool := last $pools.all }}
{{- range $pools.all }}{{ if eq .Pool $name }}{{ $pool = . }}{{ end }}{{ end }}
{{- if include "dra-cpu.pins" $pool }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "dra-cpu.fullname" $ }}-release-{{ sha256sum $node | trunc 9 }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "dra-cpu.labels" $ | nindent 4 }}
spec:
  template:
    metadata:
      labels:
        {{- merge (dict "app.kubernetes.io/component" "release" "dra.cpu/pool" $name) $labels ($.Values.commonLabels | default dict) | toYaml | nindent 8 }}
      annotations: {{- include "dra-cpu.podAnnotations" $pool | nindent 8 }}
    spec:
      nodeName: {{ quote $node }}
      restartPolicy: OnFailure  # It fails for as long as the daemon still runs.
      automountServiceAccountToken: false
      {{- include "dra-cpu.podSpec" $pool | nindent 6 }}
      containers:
      - {{ include "dra-cpu.container" $pool | indent 8 | trim }}
        args: [release]
{{- end }}
{{- end }}
{{- end }}
