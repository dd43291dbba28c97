{{- include "dra-cpu.readValues" . }}
{{- if and .Values.rbac.create (ne (toString .Values.rbac.viewer) "false") }}
# What `dra-cpu nodes`, `claims` and `explain` read, and `doctor` of the cluster's objects. It
# leaves out pods/exec, which `top`, `status` and `doctor` need to ask the nodes. Nobody is bound to it.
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
  resources: [nodes, pods, events, namespaces, replicationcontrollers]
  verbs: [get, list]
- apiGroups: [apps]
  resources: [daemonsets, deployments, replicasets, statefulsets]
  verbs: [get, list]
- apiGroups: [batch]
  resources: [cronjobs, jobs]
  verbs: [get, list]
- apiGroups: [admissionregistration.k8s.io]
  resources:
  - mutatingadmissionpolicies
  - mutatingadmissionpolicybindings
  - validatingadmissionpolicies
  - validatingadmissionpolicybindings
  verbs: [list]
{{- end }}
