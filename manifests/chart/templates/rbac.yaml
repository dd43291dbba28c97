{{- include "dra-cpu.readValues" . }}
{{- $name := include "dra-cpu.fullname" . }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "dra-cpu.metadata" . | nindent 2 }}
  annotations: {{ toJson (.Values.serviceAccount).annotations }}
{{- if .Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
rules:
- apiGroups: [resource.k8s.io]
  resources: [resourceslices]
  verbs: [list, watch, create, update, delete]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims]
  verbs: [get, list]  # list: dra-driver-cpu records its grants by UID alone, and they are adopted.
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims/status]
  verbs: [update]
# From Kubernetes 1.36, status.devices also needs this.
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims/driver]
  resourceNames: [dra.cpu]
  verbs: ["associated-node:update"]
- apiGroups: [""]
  resources: [nodes, nodes/configz]  # The second is the kubelet's settings, such as its reserved CPUs.
  verbs: [get]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]  # Each daemon follows the pods of its own node.
- apiGroups: [""]
  resources: [events]
  verbs: [create, update, list, watch]  # The kubelet's Killing Events show that a container is stopping.
{{- if include "dra-cpu.makesAutoClaims" . }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]  # Whether its label opts it in to automatic claims.
- apiGroups: [resource.k8s.io]
  resources: [resourceclaimtemplates]
  resourceNames: [dra-cpu-auto]
  verbs: [get]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses]
  verbs: [get]
{{- end }}
{{- if or (include "dra-cpu.reschedules" .) (include "dra-cpu.makesAutoClaims" .) }}
# An admission policy confines this to the daemon's own conditions and annotation, on its own node.
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
{{- end }}
{{- if include "dra-cpu.reschedules" . }}
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get]  # Whether a Job would count the deletion of its pod as a failure.
- apiGroups: [""]
  resources: [persistentvolumeclaims, persistentvolumes]
  verbs: [get]  # Whether a volume ties a pod to its node.
# That policy confines this to the Pending pods of the daemon's own node.
- apiGroups: [""]
  resources: [pods]
  verbs: [delete]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
- {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }}}
{{- end }}
