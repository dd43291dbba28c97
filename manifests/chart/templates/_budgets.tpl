{{/* The API version of the budget policy; empty if this release installs none. */}}
{{- define "dra-cpu.budgetApi" -}}
{{- $wanted := toString .Values.budgets.enabled }}
{{- if and .Values.deviceClasses.create (ne $wanted "false") }}
  {{- $api := "" }}
  {{- range list "admissionregistration.k8s.io/v1beta1" "admissionregistration.k8s.io/v1" }}
    {{- if $.Capabilities.APIVersions.Has (printf "%s/MutatingAdmissionPolicy" .) }}
      {{- $api = . }}
    {{- end }}
  {{- end }}
  {{- if and (not $api) (eq $wanted "true") }}
    {{- fail (printf "budgets.enabled is true, but this cluster does not serve MutatingAdmissionPolicy. %s With helm template, pass --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" (include "dra-cpu.budgetFix" .)) }}
  {{- end }}
  {{- $api }}
{{- end }}
{{- end }}

{{- define "dra-cpu.budgetFix" -}}
Before Kubernetes 1.36, start kube-apiserver with --feature-gates=MutatingAdmissionPolicy=true and --runtime-config=admissionregistration.k8s.io/v1beta1=true.
{{- end }}

{{/*
Not empty if requests for the class dra.cpu are charged. That class also takes dra-driver-cpu's
devices, which have no level; their nodes have no budgets, so a charged claim could not go there.
*/}}
{{- define "dra-cpu.chargesDefaultClass" -}}
{{- $charge := toString .Values.budgets.chargeDefaultClass }}
{{- if eq $charge "auto" }}
  {{- $charge = toString .Values.deviceClasses.createDefault }}
  {{- range (lookup "resource.k8s.io/v1" "ResourceSlice" "" "").items }}
    {{- if and (eq .spec.driver "dra.cpu") .spec.devices }}
      {{- $attributes := (first .spec.devices).attributes | default dict }}
      {{- if not (or (hasKey $attributes "dra.cpu/level") (hasKey $attributes "level")) }}
        {{- $charge = "false" }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if eq $charge "true" }}true{{ end }}
{{- end }}
