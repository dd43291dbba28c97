{{- include "dra-cpu.readValues" . }}
{{- if include "dra-cpu.reschedules" . }}
{{- $name := printf "%s.%s.own-pods.dra.cpu" (include "dra-cpu.fullname" .) .Release.Namespace }}
# RBAC cannot narrow the daemon's right to delete pods, so this does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/status]}
    - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [pods]}
  matchConditions:
  - name: is-the-daemon
    expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ include "dra-cpu.fullname" . }}"
  variables:
  - name: ownNode
    expression: request.userInfo.?extra[?"authentication.kubernetes.io/node-name"][?0].orValue("")
  - name: hasClaim
    expression: has(oldObject.spec.resourceClaims) || has(oldObject.status.extendedResourceClaimStatus)
  - name: hasController
    expression: oldObject.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false))
  validations:
  - expression: >
      oldObject.spec.?nodeName.orValue("-") == variables.ownNode &&
      oldObject.status.phase == "Pending" && variables.hasClaim && variables.hasController
    message: The daemon may only remove a Pending pod of its own node that has a claim and a controller.
  - expression: >
      object == null || (object.status.phase == oldObject.status.phase &&
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?annotations == oldObject.metadata.?annotations &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers)
    message: The daemon may not change a pod's phase, labels, annotations or finalizers.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec: {policyName: {{ $name }}, validationActions: [Deny]}
{{- end }}
