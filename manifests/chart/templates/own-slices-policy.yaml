{{- include "dra-cpu.readValues" . }}
{{- $name := printf "%s.%s.own-slices.dra.cpu" (include "dra-cpu.fullname" .) .Release.Namespace }}
# RBAC cannot tell one node's slices from another's, so this does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [resource.k8s.io]
      apiVersions: [v1]
      operations: [CREATE, UPDATE, DELETE]
      resources: [resourceslices]
  matchConditions:
  - name: is-the-driver
    expression: >
      request.userInfo.username ==
        'system:serviceaccount:{{ .Release.Namespace }}:{{ include "dra-cpu.fullname" . }}'
  variables:
  - name: node
    expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
  # A slice's driver and node never change, so the new object speaks for the old one.
  - name: spec
    expression: "request.operation == 'DELETE' ? oldObject.spec : object.spec"
  validations:
  - expression: variables.node != ''
    message: The driver's token names no node. Use the token that the kubelet mounts into its pod.
  - expression: >
      variables.spec.driver == 'dra.cpu' && variables.spec.?nodeName.orValue('') == variables.node &&
        variables.spec.pool.name == variables.node
    messageExpression: >
      'The driver on ' + variables.node + ' may write only the dra.cpu ResourceSlices of that node.'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec: {policyName: {{ $name }}, validationActions: [Deny]}
