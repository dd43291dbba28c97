apiVersion: v1
kind: ConfigMap
metadata: {{- include "dra-cpu.metadata" . | nindent 2 }}
data:
  config.yaml: | {{- include "dra-cpu.config" . | nindent 4 }}
