{{- include "dra-cpu.readValues" . }}
{{- if or (include "dra-cpu.reschedules" .) (include "dra-cpu.makesAutoClaims" .) }}
{{- $name := printf "%s.%s.own-pods.dra.cpu" (include "dra-cpu.fullname" .) .Release.Namespace }}
# RBAC cannot narrow the daemon's rights to patch and delete pods, so this does.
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
  - name: onOwnNode
    expression: >
      oldObject.spec.?nodeName.orValue("-") ==
        request.userInfo.?extra[?"authentication.kubernetes.io/node-name"][?0].orValue("")
  - name: removable
    expression: >
      {{ not (empty (include "dra-cpu.reschedules" .)) }} && oldObject.status.phase == "Pending" &&
      (has(oldObject.spec.resourceClaims) || has(oldObject.status.extendedResourceClaimStatus)) &&
      oldObject.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false))
  # Each of these has what must stay as it is, after and before the change.
  - name: conditions
    expression: >
      [object, oldObject].map(pod, pod.status.?conditions.orValue([]).filter(c,
        c.type != "dra.cpu/Pinned" && (c.type != "DisruptionTarget" || !variables.removable)))
  - name: annotations
    expression: >
      [object, oldObject].map(pod,
        pod.metadata.?annotations.orValue({}).transformMap(key, value, key != "dra.cpu/status", value))
  - name: statuses
    expression: >
      [object, oldObject].map(pod, dyn(pod.status).transformMap(key, value, key != "conditions", value))
  validations:
  - expression: variables.onOwnNode && (object != null || variables.removable)
    message: >-
      The daemon may only remove a Pending pod of its own node that has a claim and a controller, and may change no pod of another node.
  - expression: >
      object == null || (variables.conditions[0] == variables.conditions[1] &&
        variables.annotations[0] == variables.annotations[1] && variables.statuses[0] == variables.statuses[1] &&
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers)
    message: >-
      The daemon may not change a pod, other than its condition dra.cpu/Pinned and its annotation dra.cpu/status.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec: {policyName: {{ $name }}, validationActions: [Deny]}
{{- end }}
