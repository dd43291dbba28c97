{{/* Not empty if the daemon may delete a pod for which it has no room. */}}
{{- define "dra-cpu.reschedules" -}}
{{- if ne (toString (.Values.reschedule).enabled) "false" }}true{{ end }}
{{- end }}

{{/* Not empty if the daemon may change the host's settings, and if it may move kernel threads. */}}
{{- define "dra-cpu.tunes" -}}
{{- if eq (toString (.Values.tuning).enabled) "true" }}true{{ end }}
{{- end }}

{{- define "dra-cpu.tunesKernelThreads" -}}
{{- if eq (toString (.Values.tuning).kernelThreads) "true" }}
{{- include "dra-cpu.tunes" . | required "tuning.kernelThreads needs tuning.enabled=true. Set both, or neither" }}
{{- end }}
{{- end }}

{{- define "dra-cpu.tunesThreads" -}}
{{- if eq (toString (.Values.tuning).threads) "true" }}
{{- include "dra-cpu.pins" . | required "tuning.threads needs driverConfig.pinning=nri. Turn it off, or remove that key" }}
{{- end }}
{{- end }}

{{/*
Each pod carries its own configuration, so a bad one cannot reach a daemon that works. None gets an
automatic claim, whatever its resources.
*/}}
{{- define "dra-cpu.podAnnotations" -}}
{{ merge (dict "dra.cpu/config" (include "dra-cpu.config" .) "dra.cpu/exclusive" "false") (.Values.podAnnotations | default dict) | toYaml }}
{{- end }}

{{- define "dra-cpu.podSpec" -}}
{{- $root := clean .Values.kubeletRootDir -}}
serviceAccountName: {{ include "dra-cpu.fullname" . }}
priorityClassName: {{ .Values.priorityClassName | quote }}
hostNetwork: {{ .Values.hostNetwork }}
{{- if or (include "dra-cpu.tunesKernelThreads" .) (include "dra-cpu.tunesThreads" .) }}
hostPID: true
{{- end }}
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
  downwardAPI:
    items:
    - {path: config.yaml, fieldRef: {fieldPath: "metadata.annotations['dra.cpu/config']"}}
- name: plugin
  hostPath: {path: {{ printf "%s/plugins/dra.cpu" $root | quote }}, type: DirectoryOrCreate}
- name: registry
  hostPath: {path: {{ printf "%s/plugins_registry" $root | quote }}, type: Directory}
- name: cpu-manager-state
  hostPath: {path: {{ printf "%s/cpu_manager_state" $root | quote }}, type: File}
- name: cdi
  hostPath: {path: {{ quote .Values.cdiDir }}, type: DirectoryOrCreate}
{{- if include "dra-cpu.pins" . }}
- name: pod-resources
  hostPath: {path: {{ printf "%s/pod-resources" $root | quote }}, type: DirectoryOrCreate}
- name: nri  # The folder, because the runtime makes a new socket when it restarts.
  hostPath: {path: {{ dir .Values.nriSocket | quote }}, type: DirectoryOrCreate}
- name: cri
  hostPath: {path: {{ clean .Values.criSocket | dir | quote }}, type: DirectoryOrCreate}
{{- end }}
- name: sys
  hostPath: {path: /sys, type: Directory}
- name: cgroups
  hostPath: {path: /sys/fs/cgroup, type: Directory}
- name: proc-driver  # Where a GPU's driver says which NUMA nodes are its memory.
  hostPath: {path: /proc/driver, type: Directory}
- name: iomem  # A second sign of GPU memory, for when the first is unreadable.
  hostPath: {path: /proc/iomem, type: File}
{{- if include "dra-cpu.tunes" . }}
- name: interrupts
  hostPath: {path: /proc/irq, type: Directory}
- name: workqueues
  hostPath: {path: /sys/devices/virtual/workqueue, type: Directory}
- name: cpus
  hostPath: {path: /sys/devices/system/cpu, type: Directory}
- name: run  # All of it, because irqbalance makes a new folder when it restarts.
  hostPath: {path: /run, type: Directory}
{{- end }}
{{- range .Values.extraVolumes }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "dra-cpu.container" -}}
{{- $root := clean .Values.kubeletRootDir -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion | include "dra-cpu.text" -}}
name: dra-cpu
image: {{ printf "%s%s" .Values.image.repository (.Values.image.digest | empty | ternary (printf ":%v" $tag) (printf "@%s" .Values.image.digest)) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
# Every command reads these, so `kubectl exec ... dra-cpu status` needs no flags.
env:
- name: NODE_NAME
  valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
- name: DRA_CPU_POD_UID
  valueFrom: {fieldRef: {fieldPath: metadata.uid}}
{{- if include "dra-cpu.reschedules" . }}
- {name: DRA_CPU_RESCHEDULE, value: "true"}
{{- end }}
{{- if include "dra-cpu.tunes" . }}
- {name: DRA_CPU_TUNING, value: "true"}
{{- end }}
{{- if include "dra-cpu.tunesKernelThreads" . }}
- {name: DRA_CPU_TUNE_KERNEL_THREADS, value: "true"}
{{- end }}
{{- if include "dra-cpu.tunesThreads" . }}
- {name: DRA_CPU_TUNE_THREADS, value: "true"}
{{- end }}
{{- if eq (toString (.Values.metrics).perPod) "true" }}
- {name: DRA_CPU_PER_POD_METRICS, value: "true"}
{{- end }}
- {name: DRA_CPU_CONFIG, value: /etc/dra-cpu/config.yaml}
- {name: DRA_CPU_HOST_ROOT, value: /host}
- {name: DRA_CPU_KUBELET_ROOT_DIR, value: {{ quote $root }}}
- {name: DRA_CPU_NRI_SOCKET, value: {{ printf "/var/run/nri/%s" (base .Values.nriSocket) | quote }}}
- {name: DRA_CPU_CRI_SOCKET, value: {{ print "/host" (clean .Values.criSocket) | quote }}}
{{- range .Values.extraEnv }}
{{- if regexMatch "^(NODE_NAME|DRA_CPU_.*)$" .name }}
{{- fail (printf "extraEnv: the chart sets %s from its other values, so use those" .name) }}
{{- end }}
- {{ toJson . }}
{{- end }}
resources: {{ toJson .Values.resources }}
securityContext:
  {{- if include "dra-cpu.tunesThreads" . }}
  privileged: true  # Only that gives it the host's cgroup namespace, without which no thread can be moved.
  {{- else }}
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]{{ if include "dra-cpu.tunesKernelThreads" . }}, add: [SYS_NICE]{{ end }}}
  {{- end }}
  readOnlyRootFilesystem: true
  {{- if include "dra-cpu.tunes" . }}
  appArmorProfile: {type: Unconfined}  # containerd's profile denies D-Bus, through which the host's processes are moved.
  {{- end }}
volumeMounts:
- {name: config, mountPath: /etc/dra-cpu, readOnly: true}
# The kubelet and the runtime are handed paths in these, so they are the same as on the host.
- {name: plugin, mountPath: {{ printf "%s/plugins/dra.cpu" $root | quote }}}
- {name: registry, mountPath: {{ printf "%s/plugins_registry" $root | quote }}}
- {name: cpu-manager-state, mountPath: {{ printf "%s/cpu_manager_state" $root | quote }}, readOnly: true}
- {name: cdi, mountPath: /var/run/cdi}
{{- if include "dra-cpu.pins" . }}
- {name: pod-resources, mountPath: {{ printf "%s/pod-resources" $root | quote }}, readOnly: true}
- {name: nri, mountPath: /var/run/nri, readOnly: true}
- {name: cri, mountPath: {{ print "/host" (clean .Values.criSocket | dir) | quote }}, readOnly: true}
{{- end }}
- {name: sys, mountPath: /host/sys, readOnly: true, recursiveReadOnly: IfPossible}
{{- if include "dra-cpu.pins" . }}
- {name: cgroups, mountPath: /host/sys/fs/cgroup}
{{- else }}
- {name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: true, recursiveReadOnly: IfPossible}
{{- end }}
- {name: proc-driver, mountPath: /host/proc/driver, readOnly: true}
- {name: iomem, mountPath: /host/proc/iomem, readOnly: true}
{{- if include "dra-cpu.tunes" . }}
- {name: interrupts, mountPath: /host/proc/irq}
- {name: workqueues, mountPath: /host/sys/devices/virtual/workqueue}
- {name: cpus, mountPath: /host/sys/devices/system/cpu}
# Without propagation, the pod would keep other pods' mounts under /run alive.
- {name: run, mountPath: /host/run, readOnly: true, mountPropagation: HostToContainer}
{{- end }}
{{- range .Values.extraVolumeMounts }}
- {{ toJson . }}
{{- end }}
{{- end }}
