{{- include "dra-cpu.readValues" . }}
{{- if (.Values.autoClaims).enabled }}
{{- $request := dict "name" "cpus" "exactly" (dict "deviceClassName" (.Values.autoClaims.class | default "machine.dra.cpu")) }}
{{- /* A release that is kept to some nodes may leave the level to another. */}}
{{- $everywhere := not (or .Values.affinity (omit (.Values.nodeSelector | default dict) "kubernetes.io/os")) }}
{{- if and $everywhere (not (include "dra-cpu.countPools" (list . "dra-cpu.servesAutoClass"))) }}
  {{- fail (printf "autoClaims.class: no node would offer %s, so pinned pods would never start. Choose the class of a level in driverConfig.levels, on nodes without allocator: external" $request.exactly.deviceClassName) }}
{{- end }}
{{- include "dra-cpu.checkAutoParameters" . }}
{{- $quiet := or (eq $request.exactly.deviceClassName "quiet.numa.dra.cpu") (eq (toString (.Values.autoClaims.cpuConfig).quiet | trim | lower) "true") }}
{{- if and $everywhere $quiet (not (.Values.tuning).enabled) }}
  {{- fail "autoClaims asks for quiet CPUs, which no node would offer, so pinned pods would never start. Set tuning.enabled=true" }}
{{- end }}
{{- $parameters := dict "cpuConfig" (.Values.autoClaims.cpuConfig | default dict | deepCopy) }}
{{- if not (hasKey $parameters.cpuConfig "movable") }}{{ $_ := set $parameters.cpuConfig "movable" false }}{{ end }}
{{- $devices := dict "requests" (list $request) "config" (list (dict "opaque" (dict "driver" "dra.cpu" "parameters" $parameters))) }}
{{- $checksum := toJson $devices | sha256sum }}
{{- range $namespace := .Values.autoClaims.namespaces | default list | uniq }}
{{- with (lookup "resource.k8s.io/v1" "ResourceClaimTemplate" $namespace "dra-cpu-auto").metadata }}
  {{- if ne (get (.annotations | default dict) "dra.cpu/checksum") $checksum }}
    {{- fail (printf "autoClaims: namespace %s has another template dra-cpu-auto, and a template cannot change. Delete it first, which disturbs no running pod: kubectl -n %s delete resourceclaimtemplate dra-cpu-auto" $namespace $namespace) }}
  {{- end }}
{{- end }}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: dra-cpu-auto
  namespace: {{ quote $namespace }}
  labels: {{- include "dra-cpu.labels" $ | nindent 4 }}
  annotations: {dra.cpu/checksum: {{ quote $checksum }}}
spec:
  spec:
    devices: {{- toYaml $devices | nindent 6 }}
{{- end }}
{{- end }}
