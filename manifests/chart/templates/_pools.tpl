{{/*
Takes the chart's context and an empty dict. Sets the dict's `all` to a context for each DaemonSet: the
pools', and then one for the remaining nodes. Each is like the chart's own, with that DaemonSet's
driverConfig, nodeSelector and affinity in its Values, and with Pool and Root.
*/}}
{{- define "dra-cpu.pools" -}}
{{- $root := index . 0 }}
{{- $all := list }}
{{- $earlier := list }}
{{- range $pool := append ($root.Values.pools | default list) (dict "name" "") }}
  {{- $values := omit $root.Values "pools" }}
  {{- range $section := list "driverConfig" "nodeSelector" }}
    {{- $merged := dict }}
    {{- range $source := list $root.Values $pool }}
      {{- range $key, $value := get $source $section | default dict }}{{ $_ := set $merged $key $value }}{{ end }}
    {{- end }}
    {{- $_ := set $values $section $merged }}
  {{- end }}

  {{- $shadow := "" }}
  {{- range $other := $earlier }}
    {{- if eq $other.name $pool.name }}{{ fail (printf "pools: %s is listed twice. Rename one" $pool.name) }}{{ end }}
    {{- $open := list }}
    {{- $apart := false }}
    {{- range $key, $value := $other.nodeSelector }}
      {{- if not (hasKey $values.nodeSelector $key) }}
        {{- $open = append $open (dict "key" $key "operator" "NotIn" "values" (list $value)) }}
      {{- else if ne (get $values.nodeSelector $key) $value }}
        {{- $apart = true }}
      {{- end }}
    {{- end }}
    {{- if and (not $apart) $open }}
      {{- $_ := set $values "affinity" (include "dra-cpu.requireAny" (list $values.affinity $open) | fromJson) }}
    {{- else if not $apart }}
      {{- $shadow = $other.name }}
    {{- end }}
  {{- end }}

  {{- if not $shadow }}
    {{- $all = append $all (dict "Values" $values "Pool" $pool.name "Root" $root "Release" $root.Release "Chart" $root.Chart "Capabilities" $root.Capabilities "Files" $root.Files) }}
  {{- else if $pool.name }}
    {{- fail (printf "pools: every node of %s also matches %s, which comes first and takes it. Swap them, or change a nodeSelector" $pool.name $shadow) }}
  {{- end }}
  {{- $earlier = append $earlier (dict "name" $pool.name "nodeSelector" $values.nodeSelector) }}
{{- end }}
{{- $_ := set (index . 1) "all" $all }}
{{- end }}

{{/* Takes an affinity and a list of node expressions. Gives, as JSON, that affinity with one of them required too. */}}
{{- define "dra-cpu.requireAny" -}}
{{- $affinity := index . 0 | default dict | deepCopy }}
{{- $choices := index . 1 }}
{{- $node := $affinity.nodeAffinity | default dict }}
{{- $terms := list }}
{{- range $term := ($node.requiredDuringSchedulingIgnoredDuringExecution).nodeSelectorTerms | default (list dict) }}
  {{- $had := $term.matchExpressions | default list }}
  {{- $needed := $choices }}
  {{- range $choices }}{{ if has . $had }}{{ $needed = list . }}{{ end }}{{ end }}
  {{- range $needed }}
    {{- $terms = append $terms (set (deepCopy $term) "matchExpressions" (append $had . | uniq)) }}
  {{- end }}
{{- end }}
{{- /* Each pool with labels of its own multiplies the terms, and a DaemonSet's size is limited. */}}
{{- if gt (len $terms) 256 }}
  {{- fail "pools: keeping these pools apart takes over 256 node selector terms. Select each pool by one label" }}
{{- end }}
{{- $_ := set $node "requiredDuringSchedulingIgnoredDuringExecution" (dict "nodeSelectorTerms" $terms) }}
{{- set $affinity "nodeAffinity" $node | toJson }}
{{- end }}

{{/* Takes a context and a template's name. Counts the release's DaemonSets for which that template gives anything. */}}
{{- define "dra-cpu.countPools" -}}
{{- $pools := dict }}
{{- include "dra-cpu.pools" (list ((index . 0).Root | default (index . 0)) $pools) }}
{{- $count := 0 }}
{{- range $pools.all }}{{ if include (index $ 1) . }}{{ $count = add1 $count }}{{ end }}{{ end }}
{{- if $count }}{{ $count }}{{ end }}
{{- end }}
