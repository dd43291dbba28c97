{{- include "dra-cpu.readValues" . }}
{{- if and .Values.rbac.create (ne (toString .Values.rbac.viewer) "false") }}
# What `dra-cpu nodes`, `claims` and `explain` read. Nobody is bound to it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "dra-cpu.fullname" . }}-viewer
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
rules:
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, resourceslices, resourceclaims, resourceclaimtemplates]
  verbs: [get, list]
- apiGroups: [""]
  resources: [nodes, pods, events]
  verbs: [get, list]
{{- end }}
