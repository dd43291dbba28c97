{{/*
As JSON, the words that each key of a claim's cpuConfig takes. They are those of
driver/claims/parameters.cc, and tests/cluster/native/admission_test.cc holds the two together.
*/}}
{{- define "dra-cpu.parameterWords" -}}
{{ dict
  "align" (list "true" "false")
  "cache" (list "any" "whole")
  "coreType" (list "any" "performance" "efficiency")
  "cores" (list "any" "whole")
  "energyPreference" (list "performance" "balance_performance" "balance_power" "power")
  "governor" (list "performance" "powersave" "schedutil" "ondemand" "conservative")
  "isolated" (list "avoid" "prefer" "require")
  "memory" (list "any" "local")
  "movable" (list "true" "false")
  "quiet" (list "true" "false")
  "shared" (list "auto" "always" "never")
  "spread" (list "none" "numa")
  "threads" (list "all" "one") | toJson }}
{{- end }}

{{/* As JSON, all its keys. */}}
{{- define "dra-cpu.parameterKeys" -}}
{{ concat (include "dra-cpu.parameterWords" . | fromJson | keys) (list "cpuset" "idleLatencyMicros") | sortAlpha | toJson }}
{{- end }}

{{/* Fails on a mistake in autoClaims.cpuConfig. A first install makes its templates before the policy that would check them. */}}
{{- define "dra-cpu.checkAutoParameters" -}}
{{- $keys := include "dra-cpu.parameterKeys" . | fromJsonArray }}
{{- $words := include "dra-cpu.parameterWords" . | fromJson }}
{{- range $key, $value := .Values.autoClaims.cpuConfig }}
  {{- if not (has $key $keys) }}
    {{- fail (printf "autoClaims.cpuConfig.%s is unknown; the known keys are %s" $key (join ", " $keys)) }}
  {{- end }}
  {{- if and $value (hasKey $words $key) (not (has (toString $value | trim | lower) (get $words $key))) }}
    {{- fail (printf "autoClaims.cpuConfig.%s: %v is not allowed; use %s" $key $value (join " or " (get $words $key))) }}
  {{- end }}
{{- end }}
{{- end }}
