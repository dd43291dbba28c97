{{/*
Rewrites .Values in place, so that the other templates see each value as one type: `--set-string` and
many tools turn a switch into a string, and `--set` turns a label into a number or a boolean. Helm
promises no order of files, so each one that reads values includes this first.
*/}}
{{- define "dra-cpu.readValues" -}}
{{- $values := .Values }}
{{- if eq (toString $values.enabled) "false" }}
  {{- fail "enabled is false, but only a parent chart can leave this one out. Give the dependency `condition: dra-cpu.enabled`, and write false without quotes" }}
{{- end }}
{{- range list "verbose" "hostNetwork" "deviceClasses.create" "deviceClasses.createDefault" "autoClaims.enabled" "quota.enabled" "uninstall.releaseCPUs" "podMonitor.enabled" "alerts.enabled" "dashboard.enabled" "rbac.create" "rbac.viewer" "openshift.grantSCC" }}
  {{- $section := contains "." . | ternary (get $values (splitList "." . | first) | default dict) $values }}
  {{- $key := splitList "." . | last }}
  {{- if and (hasKey $section $key) (kindIs "string" (get $section $key)) }}
    {{- $_ := set $section $key (eq (get $section $key) "true") }}
  {{- end }}
{{- end }}

{{- $maps := list $values.commonLabels $values.podLabels $values.podAnnotations $values.nodeSelector ($values.serviceAccount).annotations ($values.podMonitor).labels ($values.alerts).labels ($values.dashboard).labels }}
{{- range $values.pools }}{{ $maps = append $maps .nodeSelector }}{{ end }}
{{- range $map := $maps }}
  {{- range $key, $value := $map }}
    {{- if kindIs "invalid" $value }}
      {{- $_ := unset $map $key }}
    {{- else }}
      {{- $_ := set $map $key (include "dra-cpu.text" $value) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- range $values.extraEnv }}
  {{- if hasKey . "value" }}{{ $_ := set . "value" (include "dra-cpu.text" .value) }}{{ end }}
{{- end }}

{{- $secrets := list }}
{{- range $values.imagePullSecrets }}{{ $secrets = append $secrets (kindIs "string" . | ternary (dict "name" .) .) }}{{ end }}
{{- $_ := set $values "imagePullSecrets" $secrets }}

{{- $port := int $values.healthzPort }}
{{- if or (lt $port 1024) (gt $port 65535) }}
  {{- fail (printf "healthzPort: %d is not allowed; use a port from 1024 to 65535" $port) }}
{{- end }}
{{- end }}

{{/* A scalar as text. A values file gives a number as a float, which would print as 2.0261225e+07. */}}
{{- define "dra-cpu.text" -}}
{{ kindIs "float64" . | ternary (int64 .) . }}
{{- end }}
