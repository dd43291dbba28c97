{{/* The schema checks how CPUs and node ids are spelt. These check what it cannot. */}}

{{/* {"ranges": [[first, last], ...]} for the CPU ids in .value. Fails, naming .key, on a bad range. */}}
{{- define "dra-cpu.cpuRanges" -}}
{{- $ranges := list }}
{{- range regexFindAll "[0-9]+( *- *[0-9]+)?" (kindIs "map" .value | ternary "" (toJson .value)) -1 }}
  {{- $ends := nospace . | splitList "-" }}
  {{- $first := first $ends | atoi }}
  {{- $last := last $ends | atoi }}
  {{- if gt (max $first $last) 1048575 }}
    {{- fail (printf "%s: %s is above the highest CPU id allowed, 1048575. Write ids and ranges such as 0-3,8, not a mask" $.key .) }}
  {{- end }}
  {{- if gt $first $last }}
    {{- fail (printf "%s: the range %s runs backwards. Write %d-%d" $.key . $last $first) }}
  {{- end }}
  {{- $ranges = append $ranges (list $first $last) }}
{{- end }}
{{- dict "ranges" $ranges | toJson }}
{{- end }}

{{/* Fails on the ids in .config that the daemon would refuse on any machine. */}}
{{- define "dra-cpu.checkIds" -}}
{{- $reserved := include "dra-cpu.cpuRanges" (dict "key" .reservedKey "value" .config.reservedCPUs) | fromJson }}
{{- $shared := include "dra-cpu.cpuRanges" (dict "key" "driverConfig.sharedCPUs" "value" .config.sharedCPUs) | fromJson }}
{{- range $one := $reserved.ranges }}
  {{- range $other := $shared.ranges }}
    {{- $cpu := max (first $one) (first $other) }}
    {{- if le $cpu (min (last $one) (last $other)) }}
      {{- fail (printf "%s and driverConfig.sharedCPUs both hold CPU %d. List each CPU in only one of them" $.reservedKey $cpu) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $nodes := list }}
{{- range $id, $_ := .config.memoryNodes | default dict }}
  {{- if gt (atoi $id) 2147483647 }}
    {{- fail (printf "driverConfig.memoryNodes: %s is not a NUMA node id. Use one that dra-cpu topology shows" $id) }}
  {{- end }}
  {{- if has (atoi $id) $nodes }}
    {{- fail (printf "driverConfig.memoryNodes: node %d is listed twice. Keep one" (atoi $id)) }}
  {{- end }}
  {{- $nodes = append $nodes (atoi $id) }}
{{- end }}
{{- end }}
