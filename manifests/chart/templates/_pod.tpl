{{/* What the daemon's pods and those that run `dra-cpu release` have in common. */}}
{{- define "dra-cpu.podSpec" -}}
{{- $root := clean .Values.kubeletRootDir -}}
priorityClassName: {{ .Values.priorityClassName | quote }}
hostNetwork: {{ .Values.hostNetwork }}
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
tolerations: {{ toJson .Values.tolerations }}
securityContext:
  # Root owns the sockets and folders below, so no capability is needed to use them.
  runAsUser: 0
  seccompProfile: {type: RuntimeDefault}
  {{- with .Values.seLinuxOptions }}
  seLinuxOptions: {{ toJson . }}
  {{- end }}
volumes:
- name: config
  configMap: {name: {{ include "dra-cpu.fullname" . }}}
- name: plugin
  hostPath: {path: {{ printf "%s/plugins/dra.cpu" $root | quote }}, type: DirectoryOrCreate}
- name: registry
  hostPath: {path: {{ printf "%s/plugins_registry" $root | quote }}, type: Directory}
- name: cpu-manager-state
  hostPath: {path: {{ printf "%s/cpu_manager_state" $root | quote }}, type: File}
- name: cdi
  hostPath: {path: {{ quote .Values.cdiDir }}, type: DirectoryOrCreate}
{{- if include "dra-cpu.pins" . }}
- name: nri  # The folder, because the runtime makes a new socket when it restarts.
  hostPath: {path: {{ dir .Values.nriSocket | quote }}, type: DirectoryOrCreate}
{{- end }}
- name: sys
  hostPath: {path: /sys, type: Directory}
- name: cgroups  # Before containerd 2.0, the mounts below a read-only one stay writable.
  hostPath: {path: /sys/fs/cgroup, type: Directory}
- name: proc-driver  # Where a GPU's driver says which NUMA nodes are its memory.
  hostPath: {path: /proc/driver, type: Directory}
- name: iomem  # A second sign of GPU memory, for when the first is unreadable.
  hostPath: {path: /proc/iomem, type: File}
{{- end }}

{{- define "dra-cpu.container" -}}
{{- $root := clean .Values.kubeletRootDir -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion -}}
{{- /* A values file gives a number as a float, which would print as 2.0261225e+07. */ -}}
{{- if kindIs "float64" $tag }}{{ $tag = int64 $tag }}{{ end -}}
name: dra-cpu
image: {{ printf "%s:%v" .Values.image.repository $tag | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
# Every command reads these, so `kubectl exec ... dra-cpu status` needs no flags.
env:
- name: NODE_NAME
  valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
- {name: DRA_CPU_CONFIG, value: /etc/dra-cpu/config.yaml}
- {name: DRA_CPU_HOST_ROOT, value: /host}
- {name: DRA_CPU_KUBELET_ROOT_DIR, value: {{ quote $root }}}
- {name: DRA_CPU_NRI_SOCKET, value: {{ printf "/var/run/nri/%s" (base .Values.nriSocket) | quote }}}
resources: {{ toJson .Values.resources }}
securityContext:
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  readOnlyRootFilesystem: true
volumeMounts:
- {name: config, mountPath: /etc/dra-cpu, readOnly: true}
# The kubelet and the runtime are handed paths in these, so they are the same as on the host.
- {name: plugin, mountPath: {{ printf "%s/plugins/dra.cpu" $root | quote }}}
- {name: registry, mountPath: {{ printf "%s/plugins_registry" $root | quote }}}
- {name: cpu-manager-state, mountPath: {{ printf "%s/cpu_manager_state" $root | quote }}, readOnly: true}
- {name: cdi, mountPath: /var/run/cdi}
{{- if include "dra-cpu.pins" . }}
- {name: nri, mountPath: /var/run/nri, readOnly: true}
{{- end }}
- {name: sys, mountPath: /host/sys, readOnly: true, recursiveReadOnly: IfPossible}
- {name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: true, recursiveReadOnly: IfPossible}
- {name: proc-driver, mountPath: /host/proc/driver, readOnly: true}
- {name: iomem, mountPath: /host/proc/iomem, readOnly: true}
{{- end }}
