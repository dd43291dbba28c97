{{/*
What the chart knows of the cluster. `helm template` asks it nothing: `lookup` finds nothing, and
.Capabilities holds the flags, or else a guess. Where a fact is unknown, these take the safe side.
*/}}

{{/* Not empty if .Capabilities lists the cluster's APIs. Helm's own list names no kinds. */}}
{{- define "dra-cpu.knowsApis" -}}
{{- if .Capabilities.APIVersions.Has "apps/v1/DaemonSet" }}true{{ end }}
{{- end }}

{{/*
Not empty if the version of Kubernetes cannot be Helm's guess, which is the first release of the minor
version that Helm was built with. Helm 3 does not say which one that is.
*/}}
{{- define "dra-cpu.knowsVersion" -}}
{{- $builtWith := (toJson .Capabilities.HelmVersion | fromJson).kube_client_version | default "v1.[0-9]+" }}
{{- if or (include "dra-cpu.knowsApis" .) (not (regexMatch (printf "^%s[.]0$" $builtWith) .Capabilities.KubeVersion.Version)) }}true{{ end }}
{{- end }}

{{/* Not empty unless the scheduler is sure to be from Kubernetes 1.35 or newer. */}}
{{- define "dra-cpu.needsCountGuard" -}}
{{- $known := or (include "dra-cpu.knowsVersion" .) (.Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy") }}
{{- if or (not $known) (semverCompare "<1.35.0-0" .Capabilities.KubeVersion.Version) }}true{{ end }}
{{- end }}

{{/*
The API version of MutatingAdmissionPolicy; empty if the cluster is not known to serve one. Kubernetes
1.36 serves v1. If that version is a wrong guess, the server refuses the policy, which is better than
leaving it out in silence.
*/}}
{{- define "dra-cpu.mutatingPolicyApi" -}}
{{- $stable := "admissionregistration.k8s.io/v1" }}
{{- $beta := "admissionregistration.k8s.io/v1beta1" }}
{{- $listsStable := .Capabilities.APIVersions.Has (print $stable "/MutatingAdmissionPolicy") }}
{{- $listsBeta := .Capabilities.APIVersions.Has (print $beta "/MutatingAdmissionPolicy") }}
{{- $implied := and (semverCompare ">=1.36.0-0" .Capabilities.KubeVersion.Version) (not (include "dra-cpu.knowsApis" .)) }}
{{- if or $listsStable (and $implied (or (not $listsBeta) (include "dra-cpu.knowsVersion" .))) }}
  {{- $stable }}
{{- else if $listsBeta }}
  {{- $beta }}
{{- end }}
{{- end }}

{{/* "all" if every node with CPU devices has levels, "some" if one has none, and "unknown" with no cluster to ask. */}}
{{- define "dra-cpu.nodesWithLevels" -}}
{{- $slices := lookup "resource.k8s.io/v1" "ResourceSlice" "" "" }}
{{- $answer := empty $slices | ternary "unknown" "all" }}
{{- range $slices.items }}
  {{- if and (eq .spec.driver "dra.cpu") .spec.devices }}
    {{- $attributes := (first .spec.devices).attributes | default dict }}
    {{- if not (or (hasKey $attributes "dra.cpu/level") (hasKey $attributes "level")) }}{{ $answer = "some" }}{{ end }}
  {{- end }}
{{- end }}
{{- $answer }}
{{- end }}
