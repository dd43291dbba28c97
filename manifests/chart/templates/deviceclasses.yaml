{{- if .Values.deviceClasses.create }}
{{- $classes := dict }}
{{- range list "machine" "socket" "numa" "machine-budget" "group-budget" }}
  {{- $_ := set $classes (printf "%s.dra.cpu" .) . }}
{{- end }}
{{- if .Values.deviceClasses.createDefault }}
  {{- $_ := set $classes "dra.cpu" "numa" }}
{{- end }}
{{- /* The budget classes stay when budgets are turned off, for the claims that were charged before. */}}
{{- range $name, $level := $classes }}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: {{ $name }}
  labels:
    {{- include "dra-cpu.labels" $ | nindent 4 }}
    dra.cpu/driver: dra.cpu
    dra.cpu/node-local: "true"
    dra.cpu/level: {{ $level }}
spec:
  selectors:
  - cel:
      expression: device.driver == "dra.cpu"
  # dra-driver-cpu's devices have no level, and reading a missing attribute aborts scheduling.
  - cel:
      expression: device.attributes["dra.cpu"].?level.orValue("{{ eq $name "dra.cpu" | ternary $level "" }}") == "{{ $level }}"
{{- end }}
{{- end }}
