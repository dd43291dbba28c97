{{- include "dra-cpu.readValues" . }}
{{- $api := include "dra-cpu.mutatingPolicyApi" . }}
{{- if and $api .Values.deviceClasses.create (not .Values.deviceClasses.createDefault) }}
# dra-driver-cpu's class selects every device of the driver, budgets included, and each upgrade of
# its release writes it that way again. This narrows it to each node's groupBy on every write.
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicy
metadata:
  name: former-class.dra.cpu
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [resource.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deviceclasses], resourceNames: [dra.cpu]}
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConditions:
  - name: selects-every-device
    expression: >
      object.spec.?selectors.orValue([]).map(s, s.cel.expression) == ['device.driver == "dra.cpu"']
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: |
        [JSONPatch{op: 'add', path: '/spec/selectors/-', value: Object.spec.selectors{
          cel: Object.spec.selectors.cel{
            expression: 'device.attributes["dra.cpu"].?level.orValue("numa") == ' +
              '(has(device.attributes["dra.cpu"].defaultLevel) ? "socket" : "numa")'}}}]
---
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: former-class.dra.cpu
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec: {policyName: former-class.dra.cpu}
{{- end }}
