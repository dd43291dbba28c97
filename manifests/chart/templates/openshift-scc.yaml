{{- include "dra-cpu.readValues" . }}
{{- if (.Values.openshift).grantSCC }}
# No narrower built-in SCC allows host paths, root and a chosen SELinux type together.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "dra-cpu.fullname" . }}-scc
  namespace: {{ .Release.Namespace }}
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:openshift:scc:privileged"}
subjects:
- {kind: ServiceAccount, name: {{ include "dra-cpu.fullname" . }}, namespace: {{ .Release.Namespace }}}
{{- end }}
