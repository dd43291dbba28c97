{{/*
As JSON, the node key autoClaims of one DaemonSet: the value of that name, overridden by the keys of
driverConfig.autoClaims. Empty where they are off, or the driver chooses or pins no CPUs.
*/}}
{{- define "dra-cpu.autoClaims" -}}
{{- $auto := dict }}
{{- range list .Values.autoClaims (.Values.driverConfig).autoClaims }}
  {{- range $key, $value := . | default dict }}{{ $_ := set $auto $key $value }}{{ end }}
{{- end }}
{{- if and (eq (toString $auto.enabled) "true") (include "dra-cpu.pins" .) (not (include "dra-cpu.isExternal" .)) }}
  {{- include "dra-cpu.checkAutoParameters" (list . $auto.cpuConfig) }}
  {{- $quiet := or (eq (toString $auto.class) "quiet.numa.dra.cpu") (eq (toString ($auto.cpuConfig).quiet | trim | lower) "true") }}
  {{- if and $quiet (not (include "dra-cpu.tunes" .)) }}
    {{- fail "autoClaims asks for quiet CPUs, which no node could give. Set tuning.enabled=true" }}
  {{- end }}
  {{- set $auto "enabled" true | toJson }}
{{- end }}
{{- end }}

{{/* Not empty if any of the release's daemons makes automatic claims. */}}
{{- define "dra-cpu.makesAutoClaims" -}}
{{ include "dra-cpu.countPools" (list . "dra-cpu.autoClaims") }}
{{- end }}

{{/* Takes a context and a cpuConfig. Fails on a mistake in it, which would keep the daemons from starting. */}}
{{- define "dra-cpu.checkAutoParameters" -}}
{{- $lists := (index . 0).Files.Get "lists.json" | fromJson }}
{{- $keys := without $lists.parameterKeys "cpuset" }}
{{- $words := $lists.parameterWords }}
{{- range $key, $value := index . 1 }}
  {{- if not (has $key $keys) }}
    {{- fail (printf "autoClaims.cpuConfig.%s is unknown; the known keys are %s" $key (join ", " $keys)) }}
  {{- end }}
  {{- if and $value (hasKey $words $key) (not (has (toString $value | trim | lower) (get $words $key))) }}
    {{- fail (printf "autoClaims.cpuConfig.%s: %v is not allowed; use %s" $key $value (join " or " (get $words $key))) }}
  {{- end }}
{{- end }}
{{- end }}
