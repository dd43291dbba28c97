{{/* Fails on those of dra-driver-cpu's settings that cannot work here. */}}
{{- define "dra-cpu.checkForeignSettings" -}}
{{- $prefix := .prefix }}
{{- with .settings }}
  {{- if ne (.cpuDeviceMode | default "grouped") "grouped" }}
    {{- fail (printf "%scpuDeviceMode: there is no device per CPU. Remove it, and ask for an amount of the capacity dra.cpu/cpu, or for exact CPUs with the claim parameter cpuConfig.cpuset" $prefix) }}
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

{{/* The distinct levels that a configuration names, as JSON. One may be written without a list. */}}
{{- define "dra-cpu.levels" -}}
{{ kindIs "slice" .levels | ternary .levels (list .levels) | compact | uniq | toJson }}
{{- end }}

{{/* Fails where the keys that say what is published contradict each other. */}}
{{- define "dra-cpu.checkLevels" -}}
{{- $levels := include "dra-cpu.levels" . | fromJsonArray }}
{{- $default := .groupBy | default "numanode" | trimSuffix "node" }}
{{- if eq (toString .allocator) "external" }}
  {{- if without $levels $default }}
    {{- fail "driverConfig.allocator: external publishes only the level of groupBy. Remove driverConfig.levels" }}
  {{- end }}
  {{- if eq (toString .budgets) "true" }}
    {{- fail "driverConfig.allocator: external publishes no budgets. Remove driverConfig.budgets" }}
  {{- end }}
{{- else if eq $default "machine" }}
  {{- fail "groupBy: machine needs driverConfig.allocator: external. Add that, or remove groupBy and name the DeviceClass machine.dra.cpu in your claims" }}
{{- else if and (eq $default "socket") $levels (not (has "socket" $levels)) }}
  {{- fail "groupBy: socket needs the socket level. Add socket to driverConfig.levels" }}
{{- end }}
{{- end }}

{{/* The driver's configuration file. */}}
{{- define "dra-cpu.config" -}}
{{- $given := .Values.driverConfig | default dict }}
{{- include "dra-cpu.checkForeignSettings" (dict "prefix" "" "settings" .Values) }}
{{- include "dra-cpu.checkForeignSettings" (dict "prefix" "args." "settings" .Values.args) }}
{{- include "dra-cpu.checkForeignSettings" (dict "prefix" "driverConfig." "settings" .Values.driverConfig) }}
{{- if not (has (.Values.deviceClass | default dict | toJson) (list "{}" `{"create":true}`)) }}
  {{- fail "deviceClass: use deviceClasses.create, or deviceClasses.createDefault for the class dra.cpu alone" }}
{{- end }}
{{- range $key, $instead := dict "bindAddress" "healthzPort" "kubeletRootDir" "kubeletRootDir, at the top of the values" "fullPhysicalCPUsOnly" "driverConfig.wholeCores" }}
  {{- if hasKey $given $key }}
    {{- fail (printf "driverConfig.%s: remove it, and use %s" $key $instead) }}
  {{- end }}
{{- end }}
{{- /* What passed the checks asks for what the driver does anyway. */}}
{{- $config := omit $given "cpuDeviceMode" "exposePCIeRoots" "hostnameOverride" "kubeconfig" "sysfsOverlay" }}
{{- $known := without (.Files.Get "lists.json" | fromJson).configKeys "cpuDeviceMode" "exposePCIeRoots" "hostnameOverride" "kubeconfig" }}
{{- range $key, $_ := $config }}
  {{- if not (has $key $known) }}
    {{- $near := list }}
    {{- range $known }}{{ if hasPrefix (lower $key | trunc 3) (lower .) }}{{ $near = append $near . }}{{ end }}{{ end }}
    {{- range $known }}{{ if eq (lower $key) (lower .) }}{{ $near = list . }}{{ end }}{{ end }}
    {{- fail (printf "driverConfig.%s is unknown; did you mean %s?" $key (join " or " ($near | default $known))) }}
  {{- end }}
{{- end }}
{{- $reservedKey := "driverConfig.reservedCPUs" }}
{{- $reserved := get (.Values.args | default dict) "reservedCPUs" }}
{{- if not (has (toJson $reserved) (list "\"\"" "null")) }}
  {{- if hasKey $config "reservedCPUs" }}
    {{- fail "args.reservedCPUs and driverConfig.reservedCPUs are one setting. Keep only the latter" }}
  {{- end }}
  {{- $_ := set $config "reservedCPUs" $reserved }}
  {{- $reservedKey = "args.reservedCPUs" }}
{{- end }}
{{- include "dra-cpu.checkIds" (dict "config" $config "reservedKey" $reservedKey) }}
{{- $reserved = $config.reservedCPUs }}
{{- $reservesNone := kindIs "map" $reserved | ternary (not (regexMatch "[1-9]" (toJson $reserved))) (not (regexMatch "[0-9]" (toJson $reserved))) }}
{{- if and $config.reservedNamespaces $reservesNone }}
  {{- fail "driverConfig.reservedNamespaces run on reservedCPUs, and there are none. Set that key too" }}
{{- end }}
{{- with (.Values.args).groupBy }}
  {{- if ne ($config.groupBy | default .) . }}
    {{- fail "args.groupBy and driverConfig.groupBy are one setting. Keep only the latter" }}
  {{- end }}
  {{- $_ := set $config "groupBy" . }}
{{- end }}
{{- include "dra-cpu.checkLevels" $config }}
{{- /* Spelling out a default must not restart the daemons. */}}
{{- range $key, $default := dict "groupBy" "numanode" "allocator" "cpumanager" }}
  {{- if eq (get $config $key | toString) $default }}{{ $_ := unset $config $key }}{{ end }}
{{- end }}
{{- /* Where another release owns the policy, claims are charged whatever this one publishes. */}}
{{- if or (include "dra-cpu.budgetApi" .) (include "dra-cpu.policyFeature" (list . "quota")) }}
  {{- if and (eq (toString $config.budgets) "false") (not (include "dra-cpu.isExternal" .)) }}
    {{- fail "driverConfig.budgets is false, but the quota or another pool has claims ask for budget devices, so none could be scheduled on these nodes. Remove it" }}
  {{- end }}
{{- else if and .Values.deviceClasses.create (include "dra-cpu.needsNoBudgets" .) }}
  {{- $_ := set $config "budgets" false }}
{{- end }}
{{- $_ := unset $config "autoClaims" }}
{{- with include "dra-cpu.autoClaims" . }}{{ $_ := set $config "autoClaims" (fromJson .) }}{{ end }}
{{- if not (include "dra-cpu.pins" .) }}
  {{- $_ := set $config "pinning" "off" }}
{{- end }}
{{- if gt (toYaml $config | len) 262144 }}
  {{- fail "driverConfig is over the limit of 256 KiB. Write CPUs as ranges" }}
{{- end }}
{{- toYaml $config }}
{{- end }}

{{/* Not empty if the driver uses NRI. YAML reads a bare off as false. */}}
{{- define "dra-cpu.pins" -}}
{{- if not (has (toString (.Values.driverConfig).pinning) (list "off" "false")) }}true{{ end }}
{{- end }}
