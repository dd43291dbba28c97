{{- include "dra-cpu.readValues" . }}
{{- if include "dra-cpu.policyFeature" (list . "autoClaims") }}
{{- $api := include "dra-cpu.mutatingPolicyApi" . }}
# Gives a claim to each container that the kubelet's static policy would pin. The claim's name in the
# pod ends in its size, which budget.dra.cpu then writes into the claim, so one template serves all
# sizes. driver/cluster/auto_claims.cc explains these rules to users.
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicy
metadata:
  name: auto-claims.dra.cpu
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  failurePolicy: Ignore  # no fault here may keep a pod from being created
  reinvocationPolicy: IfNeeded  # a webhook may add containers or change requests; each pass starts afresh
  matchConditions:
  {{- if .Values.uninstall.releaseCPUs }}
  # A pod that got a claim now could not start. Leaving the policy out would not stop it without pruning.
  - {name: cpus-are-not-released, expression: "false"}
  {{- end }}
  - name: goes-through-the-scheduler  # nothing else would allocate its claims
    expression: object.spec.?nodeName.orValue('') == ''
  - name: runs-on-linux
    expression: object.spec.?os.name.orValue('linux') == 'linux'
  variables:
  # The pod.
  - name: apps
    expression: size(object.spec.containers)
  - name: containers  # the app containers, then the init containers
    expression: object.spec.containers + object.spec.?initContainers.orValue([])
  - name: runsFirst  # for each: is it an init container, and no sidecar?
    expression: >
      variables.containers.transformList(i, c, i >= variables.apps && c.?restartPolicy.orValue('') != 'Always')
  - name: hadClaims
    expression: object.spec.?resourceClaims.orValue([])
  - name: ownClaims
    expression: variables.hadClaims.filter(claim, !claim.name.startsWith('dra-cpu-auto-'))

  # Whether to pin it. A policy cannot read other objects, so any claim of its own may be for CPUs.
  - name: annotation
    expression: object.metadata.?annotations[?'dra.cpu/exclusive'].orValue('').lowerAscii()
  - name: guaranteed
    expression: >
      variables.containers.all(c, ['cpu', 'memory'].all(name,
        quantity(string(c.?resources.?limits[?name].orValue('0'))).isGreaterThan(quantity('0')) &&
        quantity(string(c.resources.limits[name])) == quantity(string(c.resources.?requests[?name].orValue('0')))))
  - name: wanted
    expression: >
      variables.annotation == 'true' || variables.annotation != 'false' && variables.guaranteed &&
        size(variables.ownClaims) == 0 && size(object.spec.?resources.orValue({})) == 0

  # Its claims. An init container borrows those of the containers that start after it, and one more
  # if they are too small. The claims then add up to what the scheduler sets aside for the pod.
  - name: sizes  # for each container; 0 for none
    expression: >
      variables.containers.map(c, quantity(string(c.?resources.?requests.?cpu.orValue('0'))))
        .map(cpus, variables.wanted && cpus.isInteger() ? cpus.asInteger() : 0)
  - name: names  # for each container, a list of none or one
    expression: >
      variables.sizes.transformList(i, cpus,
        cpus <= 0 || variables.runsFirst[i] ? [] : ['dra-cpu-auto-' + string(i) + '-' + string(cpus)])
  - name: lenders  # for each container, those that it borrows from
    expression: >
      variables.sizes.transformList(i, cpus, !variables.runsFirst[i] || cpus <= 0 ? [] :
        variables.names.transformList(j, name, size(name) > 0 && (j < variables.apps || j > i), j))
  - name: lacking
    expression: >
      ([0] + variables.sizes.transformList(i, cpus, variables.runsFirst[i],
        cpus - ([0] + variables.lenders[i].map(j, variables.sizes[j])).sum())).max()
  - name: extra
    expression: "variables.lacking > 0 ? ['dra-cpu-auto-' + string(size(variables.sizes)) + '-' + string(variables.lacking)] : []"
  - name: uses  # for each container
    expression: >
      variables.names.transformList(i, name, !variables.runsFirst[i] || variables.sizes[i] <= 0 ? name :
        variables.lenders[i].map(j, variables.names[j][0]) + variables.extra)
  - name: added
    expression: variables.names.filter(name, size(name) > 0).map(name, name[0]) + variables.extra
  - name: changes
    expression: size(variables.added) > 0 || size(variables.hadClaims) > size(variables.ownClaims)
  mutations:  # Each value is built anew; see _patches.tpl.
  - patchType: JSONPatch
    jsonPatch:
      expression: |
        !variables.changes ? [] :
        [JSONPatch{op: 'add', path: '/spec/resourceClaims', value:
          variables.ownClaims.map(claim, claim.transformMap(k, v, string(v))) +
          variables.added.map(name, {'name': string(name), 'resourceClaimTemplateName': 'dra-cpu-auto'})}] +
        variables.containers.transformList(i, c, JSONPatch{op: 'add',
          path: (i < variables.apps ? '/spec/containers/' + string(i) : '/spec/initContainers/' + string(i - variables.apps)) +
            '/resources/claims',
          value: c.?resources.?claims.orValue([]).filter(use, !use.name.startsWith('dra-cpu-auto-'))
              .map(use, use.transformMap(k, v, string(v))) +
            variables.uses[i].map(name, {'name': string(name)})})
{{- $selectors := dict "auto-claims.dra.cpu" (dict "matchLabels" (dict "dra.cpu/auto" "true")) }}
{{- with .Values.autoClaims.namespaces }}
  {{- $listed := dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" . }}
  {{- $_ := set $selectors "listed.auto-claims.dra.cpu" (dict "matchExpressions" (list $listed)) }}
{{- end }}
{{- range $name, $selector := $selectors }}
---
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "dra-cpu.labels" $ | nindent 4 }}
spec:
  policyName: auto-claims.dra.cpu
  matchResources: {namespaceSelector: {{ toJson $selector }}}
{{- end }}
{{- end }}
