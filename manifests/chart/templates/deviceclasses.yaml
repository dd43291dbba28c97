{{- include "dra-cpu.readValues" . }}
{{- if .Values.deviceClasses.create }}
{{- $classes := dict }}
{{- range list "machine" "socket" "numa" "machine-budget" "group-budget" }}
  {{- $_ := set $classes (printf "%s.dra.cpu" .) . }}
{{- end }}
{{- $_ := set $classes "quiet.numa.dra.cpu" "numa" }}
{{- if .Values.deviceClasses.createDefault }}
  {{- $_ := set $classes "dra.cpu" "numa" }}
{{- end }}
{{- $uncharged := not (or (include "dra-cpu.mutatingPolicyApi" .) (include "dra-cpu.needsNoBudgets" .) (eq (toString .Values.budgets.enabled) "false")) }}
{{- /* The budget classes stay when budgets are turned off, for the claims that were charged before. */}}
{{- range $name, $level := $classes }}
---
{{- if and (eq $level "machine-budget") $uncharged }}
# WARNING: budgets are off, because the cluster is not known to serve mutating policies. If it does, pass
# helm template its --kube-version and --api-versions, as docs/gitops.md shows.
{{- end }}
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
  # One selector, since the scheduler converts each device anew for each. Reading a missing attribute
  # aborts scheduling: dra-driver-cpu's devices have no level, and few have a defaultLevel.
  selectors:
  - cel:
      {{- if eq $name "dra.cpu" }}
      # Comparing the two attributes directly would exceed the API server's cost limit.
      expression: >-
        device.driver == "dra.cpu" &&
        device.attributes["dra.cpu"].?level.orValue("numa") == (has(device.attributes["dra.cpu"].defaultLevel) ? "socket" : "numa")
      {{- else if eq $name "quiet.numa.dra.cpu" }}
      expression: >-
        device.driver == "dra.cpu" && device.attributes["dra.cpu"].?level.orValue("") == "numa" &&
        has(device.attributes["dra.cpu"].quiet)
  config:
  - opaque: {driver: dra.cpu, parameters: {cpuConfig: {quiet: true}}}
      {{- else }}
      expression: device.driver == "dra.cpu" && device.attributes["dra.cpu"].?level.orValue("") == "{{ $level }}"
      {{- end }}
{{- end }}
{{- end }}
