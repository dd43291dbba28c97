{{/* These three are about one DaemonSet. Each is not empty if its name is true. */}}
{{- define "dra-cpu.isExternal" -}}
{{- if eq (toString .Values.driverConfig.allocator) "external" }}true{{ end }}
{{- end }}

{{- define "dra-cpu.hasSeveralLevels" -}}
{{- $levels := include "dra-cpu.levels" .Values.driverConfig | fromJsonArray }}
{{- if and (ne (len $levels) 1) (not (include "dra-cpu.isExternal" .)) }}true{{ end }}
{{- end }}

{{- define "dra-cpu.wantsBudgets" -}}
{{- $published := toString .Values.driverConfig.budgets }}
{{- $insisted := has "true" (list $published (toString .Values.budgets.enabled)) }}
{{- if and (ne $published "false") (or $insisted (include "dra-cpu.hasSeveralLevels" .)) }}true{{ end }}
{{- end }}

{{/* Not empty if all nodes do without budgets: on request, or as the scheduler counts one level exactly. */}}
{{- define "dra-cpu.needsNoBudgets" -}}
{{- if not (include "dra-cpu.countPools" (list . "dra-cpu.wantsBudgets")) }}true{{ end }}
{{- end }}

{{/* Takes a context and the name of a value. Not empty if that value's `enabled` is on; fails if it cannot be. */}}
{{- define "dra-cpu.policyFeature" -}}
{{- $context := index . 0 }}
{{- $name := index . 1 }}
{{- if (get $context.Values $name | default dict).enabled }}
  {{- if not $context.Values.deviceClasses.create }}
    {{- fail (printf "%s.enabled: set this in the release that has deviceClasses.create=true, which owns the policies" $name) }}
  {{- end }}
  {{- if not (include "dra-cpu.mutatingPolicyApi" $context) }}
    {{- fail (printf "%s.enabled is true, but %s" $name (include "dra-cpu.noPolicyApi" .)) }}
  {{- end -}}
  true
{{- end }}
{{- end }}

{{/* The API version of the policy that charges claims to budgets; empty if this release charges none. */}}
{{- define "dra-cpu.budgetApi" -}}
{{- $wanted := toString .Values.budgets.enabled }}
{{- $needless := include "dra-cpu.needsNoBudgets" . }}
{{- if and .Values.deviceClasses.create (eq $wanted "true") $needless }}
  {{- fail "budgets.enabled is true, but driverConfig.budgets is false, so no charged claim could be scheduled. Remove one of them" }}
{{- end }}
{{- if and .Values.deviceClasses.create (ne $wanted "false") (not $needless) }}
  {{- $api := include "dra-cpu.mutatingPolicyApi" . }}
  {{- if and (not $api) (eq $wanted "true") }}
    {{- fail (printf "budgets.enabled is true, but %s" (include "dra-cpu.noPolicyApi" .)) }}
  {{- end }}
  {{- $api }}
{{- end }}
{{- end }}

{{- define "dra-cpu.noPolicyApi" -}}
this cluster does not serve MutatingAdmissionPolicy. {{ include "dra-cpu.budgetFix" . }} With helm template, also pass --api-versions admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy
{{- end }}

{{- define "dra-cpu.budgetFix" -}}
Before Kubernetes 1.36, start kube-apiserver with --feature-gates=MutatingAdmissionPolicy=true and --runtime-config=admissionregistration.k8s.io/v1beta1=true.
{{- end }}

{{/*
Not empty if requests for the class dra.cpu are charged. That class also takes dra-driver-cpu's
devices and those of `allocator: external`, which have no level; their nodes have no budgets, so a
charged claim could not go there. With no cluster to ask, there may be such nodes. Only a quota
outweighs that, since what is not charged is not counted.
*/}}
{{- define "dra-cpu.chargesDefaultClass" -}}
{{- $charge := toString .Values.budgets.chargeDefaultClass }}
{{- if eq $charge "auto" }}
  {{- $nodes := include "dra-cpu.nodesWithLevels" . }}
  {{- $safe := or (eq $nodes "all") (and (eq $nodes "unknown") (.Values.quota).enabled) }}
  {{- $charge = and $safe .Values.deviceClasses.createDefault (not (include "dra-cpu.countPools" (list . "dra-cpu.isExternal"))) | toString }}
{{- end }}
{{- if eq $charge "true" }}true{{ end }}
{{- end }}

{{/* A regular expression for the charged classes: the chart's, and any whose name ends in one of theirs. */}}
{{- define "dra-cpu.chargedClasses" -}}
{{ if include "dra-cpu.chargesDefaultClass" . }}^dra[.]cpu$|{{ end }}(^|[.])(numa|socket|machine)[.]dra[.]cpu$
{{- end }}

{{/*
CEL: whether the claim `object` names a class that ends in dra.cpu. It is false for other drivers'
claims, which then cost the API server no more than this. Requests are null in a claim that has none.
*/}}
{{- define "dra-cpu.asksForCpus" -}}
dyn(object.spec.?devices.?requests.orValue([])) != null && object.spec.devices.requests.exists(r, {{ "" -}}
has(r.exactly) ? r.exactly.deviceClassName.endsWith('dra.cpu') : {{ "" -}}
r.?firstAvailable.orValue([]).exists(e, e.deviceClassName.endsWith('dra.cpu')))
{{- end }}

{{/* Takes object or oldObject. CEL: whether that claim has a request or an alternative that the chart added. */}}
{{- define "dra-cpu.isCharged" -}}
{{ . }}.spec.devices.requests.exists(r, r.name.startsWith('dra-cpu-budget-') || {{ "" -}}
has(r.firstAvailable) && r.firstAvailable.exists(e, e.name == 'dra-cpu-budget-meter'))
{{- end }}
