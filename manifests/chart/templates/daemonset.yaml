{{- include "dra-cpu.readValues" . }}
{{- $pools := dict }}
{{- include "dra-cpu.pools" (list . $pools) }}
{{- range $pools.all }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "dra-cpu.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "dra-cpu.daemonLabels" . | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    {{- $surge := toString .Values.maxSurge }}
    {{- if .Values.uninstall.releaseCPUs }}
    {{- /* With no overlap, a ready pod has released its node. No node waits for one that is down. */}}
    rollingUpdate: {maxSurge: 0, maxUnavailable: 100%}
    {{- else if or .Values.hostNetwork (eq $surge "0") }}
    {{- /* On the host's network, two pods cannot have the same port. */}}
    rollingUpdate: {maxSurge: 0, maxUnavailable: {{ .Values.maxUnavailable }}}
    {{- else }}
    rollingUpdate: {maxSurge: {{ eq $surge "auto" | ternary .Values.maxUnavailable $surge }}, maxUnavailable: 0}
    {{- end }}
  template:
    metadata:
      labels:
        {{- merge (include "dra-cpu.daemonLabels" . | fromYaml) (.Values.podLabels | default dict) (.Values.commonLabels | default dict) | toYaml | nindent 8 }}
      annotations: {{- include "dra-cpu.podAnnotations" . | nindent 8 }}
    spec:
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ toJson .Values.affinity }}
      {{- include "dra-cpu.podSpec" . | nindent 6 }}
      containers:
      - {{ include "dra-cpu.container" . | indent 8 | trim }}
        args:
        - run
        {{- if .Values.uninstall.releaseCPUs }}
        - --release
        {{- end }}
        - --bind-address=:{{ .Values.healthzPort }}
        - --log-format={{ .Values.logFormat }}
        {{- /* 4 is dra-driver-cpu's everyday level. */}}
        {{- if or .Values.verbose (gt (int (.Values.args).logLevel) 4) }}
        - -v
        {{- end }}
        {{- range .Values.extraArgs }}
        {{- if regexMatch "^--(config|host-root|kubelet-root-dir|cdi-dir|nri-socket|cri-socket|bind-address|node-name)(=|$)" . }}
        {{- fail (printf "extraArgs: %s would disagree with the pod's mounts, probes or node. Use the values driverConfig, kubeletRootDir, cdiDir, nriSocket, criSocket and healthzPort" .) }}
        {{- end }}
        - {{ quote . }}
        {{- end }}
        ports:
        - {name: http, containerPort: {{ .Values.healthzPort }}}
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          periodSeconds: 5
          timeoutSeconds: 5
{{- end }}
