{{/* Fails on those of dra-driver-cpu's settings that cannot work here. */}}
{{- define "dra-cpu.checkForeignSettings" -}}
{{- $prefix := .prefix }}
{{- with .settings }}
  {{- if ne (.cpuDeviceMode | default "grouped") "grouped" }}
    {{- fail (printf "%scpuDeviceMode: there is no device per CPU. Remove it, and ask for an amount of the capacity dra.cpu/cpu, or for exact CPUs with the claim parameter cpuConfig.cpuset" $prefix) }}
  {{- end }}
  {{- if ne (.groupBy | default "numanode") "numanode" }}
    {{- fail (printf "%sgroupBy: every level is always published. Remove it, and name the DeviceClass socket.dra.cpu or machine.dra.cpu in your claims" $prefix) }}
  {{- end }}
  {{- if .hostnameOverride }}
    {{- fail (printf "%shostnameOverride: each pod takes its node's name from spec.nodeName, and may publish for no other. Remove it" $prefix) }}
  {{- end }}
  {{- if .kubeconfig }}
    {{- fail (printf "%skubeconfig: the pods use their service account. Remove it; outside a cluster, use dra-cpu run --kubeconfig" $prefix) }}
  {{- end }}
  {{- if .sysfsOverlay }}
    {{- fail (printf "%ssysfsOverlay is not offered. Remove it; correct a NUMA node's memory with driverConfig.memoryNodes, or try a whole sysfs tree with dra-cpu topology --host-root" $prefix) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The driver's configuration file. */}}
{{- define "dra-cpu.config" -}}
{{- $given := .Values.driverConfig | default dict }}
{{- include "dra-cpu.checkForeignSettings" (dict "prefix" "" "settings" .Values) }}
{{- include "dra-cpu.checkForeignSettings" (dict "prefix" "args." "settings" .Values.args) }}
{{- include "dra-cpu.checkForeignSettings" (dict "prefix" "driverConfig." "settings" .Values.driverConfig) }}
{{- if .Values.deviceClass }}
  {{- fail "deviceClass: use deviceClasses.create, or deviceClasses.createDefault for the class dra.cpu alone" }}
{{- end }}
{{- if eq (toString $given.allocator) "cpumanager" }}{{ $given = omit $given "allocator" }}{{ end }}
{{- range $key, $instead := dict "bindAddress" "healthzPort" "kubeletRootDir" "kubeletRootDir, at the top of the values" "fullPhysicalCPUsOnly" "driverConfig.wholeCores" "allocator" "the claim parameter cpuConfig.cpuset where a claim needs particular CPUs" }}
  {{- if hasKey $given $key }}
    {{- fail (printf "driverConfig.%s: remove it, and use %s" $key $instead) }}
  {{- end }}
{{- end }}
{{- /* What passed the checks asks for what the driver does anyway. */}}
{{- $config := omit $given "cpuDeviceMode" "groupBy" "exposePCIeRoots" "hostnameOverride" "kubeconfig" "sysfsOverlay" }}
{{- $known := list "reservedCPUs" "sharedCPUs" "wholeCores" "pinning" "mixedSharedSet" "memoryNodes" "publishNodeAllocatableResourceMapping" "apiVersion" }}
{{- range $key, $_ := $config }}
  {{- if not (has $key $known) }}
    {{- $near := list }}
    {{- range $known }}{{ if hasPrefix (lower $key | trunc 3) (lower .) }}{{ $near = append $near . }}{{ end }}{{ end }}
    {{- fail (printf "driverConfig.%s is unknown; did you mean %s?" $key (join " or " ($near | default $known))) }}
  {{- end }}
{{- end }}
{{- $reserved := get (.Values.args | default dict) "reservedCPUs" }}
{{- if not (has (toJson $reserved) (list "\"\"" "null")) }}
  {{- if hasKey $config "reservedCPUs" }}
    {{- fail "args.reservedCPUs and driverConfig.reservedCPUs are one setting. Keep only the latter" }}
  {{- end }}
  {{- $_ := set $config "reservedCPUs" $reserved }}
{{- end }}
{{- if not (include "dra-cpu.pins" .) }}
  {{- $_ := set $config "pinning" "off" }}
{{- end }}
{{- toYaml $config }}
{{- end }}

{{/* Not empty if the driver uses NRI. YAML reads a bare off as false. */}}
{{- define "dra-cpu.pins" -}}
{{- if not (has (toString (.Values.driverConfig).pinning) (list "off" "false")) }}true{{ end }}
{{- end }}
