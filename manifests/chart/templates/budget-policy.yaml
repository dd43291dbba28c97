{{- include "dra-cpu.readValues" . }}
{{- $steps := list }}
{{- if include "dra-cpu.budgetApi" . }}{{ $steps = concat $steps (list "charge" "recharge") }}{{ end }}
{{- if include "dra-cpu.policyFeature" (list . "quota") }}{{ $steps = append $steps "meter" }}{{ end }}
{{- if $steps }}
{{- $steps = concat (list "restore") $steps (list "narrow") }}
{{- $api := include "dra-cpu.mutatingPolicyApi" . }}
# All that the chart changes in a claim. Policies run in no fixed order, so it is one policy, with
# the steps of _steps.tpl. A second pass over its own result changes nothing.
# If the server does not know this apiVersion, give `helm template` the cluster's --kube-version.
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicy
metadata:
  name: budget.dra.cpu
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
    # Templates stay as written: the claims made from them pass through here.
    - {apiGroups: [resource.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [resourceclaims]}
  failurePolicy: Ignore  # a malformed claim gets the server's own error
  reinvocationPolicy: IfNeeded  # someone else's policy or webhook may change the amounts
  matchConditions:
  - name: new-or-applied-again  # and not another driver's
    expression: >
      oldObject == null ?
        {{ include "dra-cpu.asksForCpus" . }} :
        {{ include "dra-cpu.isCharged" "oldObject" }} &&
        !{{ include "dra-cpu.isCharged" "object" }}
  variables:
  - name: requests
    expression: object.spec.?devices.?requests.orValue([])
  - name: own
    expression: variables.requests.filter(r, !r.name.startsWith('dra-cpu-budget-'))
  - name: constraints  # the user's own; re-applying can leave ours behind
    expression: >
      object.spec.devices.?constraints.orValue([]).filter(c,
        !c.?requests.orValue([]).exists(name, name.startsWith('dra-cpu-budget-')))
  {{- range $steps }}
  {{- with (include (print "dra-cpu.step." .) $ | fromYaml).variables }}{{ toYaml . | nindent 2 }}{{ end }}
  {{- end }}
  mutations:
  {{- range $steps }}
  - patchType: JSONPatch
    jsonPatch:
      expression: |
        // Step: {{ . }}
        {{- (include (print "dra-cpu.step." .) $ | fromYaml).patch | trim | nindent 8 }}
  {{- end }}
---
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: budget.dra.cpu
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec: {policyName: budget.dra.cpu}
{{- end }}
