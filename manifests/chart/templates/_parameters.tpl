{{/* Fails on a mistake in autoClaims.cpuConfig. A first install makes its templates before the policy that would check them. */}}
{{- define "dra-cpu.checkAutoParameters" -}}
{{- $lists := .Files.Get "lists.json" | fromJson }}
{{- $keys := $lists.parameterKeys }}
{{- $words := $lists.parameterWords }}
{{- range $key, $value := .Values.autoClaims.cpuConfig }}
  {{- if not (has $key $keys) }}
    {{- fail (printf "autoClaims.cpuConfig.%s is unknown; the known keys are %s" $key (join ", " $keys)) }}
  {{- end }}
  {{- if and $value (hasKey $words $key) (not (has (toString $value | trim | lower) (get $words $key))) }}
    {{- fail (printf "autoClaims.cpuConfig.%s: %v is not allowed; use %s" $key $value (join " or " (get $words $key))) }}
  {{- end }}
{{- end }}
{{- end }}
