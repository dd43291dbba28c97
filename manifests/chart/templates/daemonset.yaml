{{- if not .Values.uninstall.releaseCPUs }}
apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "dra-cpu.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "dra-cpu.daemonLabels" . | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    # A second daemon would wait for the first one's lock, and never become ready.
    rollingUpdate: {maxSurge: 0, maxUnavailable: {{ .Values.maxUnavailable }}}
  template:
    metadata:
      labels:
        {{- merge (include "dra-cpu.daemonLabels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ include "dra-cpu.config" . | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "dra-cpu.fullname" . }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ toJson .Values.affinity }}
      {{- include "dra-cpu.podSpec" . | nindent 6 }}
      containers:
      - {{ include "dra-cpu.container" . | indent 8 | trim }}
        args:
        - run
        - --bind-address=:{{ .Values.healthzPort }}
        - --log-format={{ .Values.logFormat }}
        {{- /* 4 is dra-driver-cpu's everyday level. */}}
        {{- if or .Values.verbose (gt (int (.Values.args).logLevel) 4) }}
        - -v
        {{- end }}
        {{- range .Values.extraArgs }}
        {{- if regexMatch "^--(config|host-root|kubelet-root-dir|cdi-dir|nri-socket|bind-address|node-name)(=|$)" . }}
        {{- fail (printf "extraArgs: %s would disagree with the pod's mounts, probes or node. Use the values driverConfig, kubeletRootDir, cdiDir, nriSocket and healthzPort" .) }}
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
