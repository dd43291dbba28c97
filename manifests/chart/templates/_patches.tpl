{{/*
CEL for the values of JSON patches. A value may take only scalars from the object, each through
string(), int() or bool(): the admission code of Kubernetes 1.37's beta cannot serialise a list, map or
struct of the object, and `failurePolicy: Ignore` would hide that. So these build them anew.
*/}}

{{/* Takes a variable's name, and its optional fields by type. Gives those fields, for an initializer. */}}
{{- define "dra-cpu.new.scalars" -}}
{{- $fields := list }}
{{- range $type, $names := index . 1 }}
  {{- range $names }}{{ $fields = append $fields (printf "?%s: %s.?%s.optMap(x, %s(x))" . (index $ 0) . $type) }}{{ end }}
{{- end }}
{{- join ", " $fields }}
{{- end }}

{{/* Takes an expression for a capacity, and the field that it goes under: exactly or firstAvailable. */}}
{{- define "dra-cpu.new.capacity" -}}
Object.spec.devices.requests.{{ index . 1 }}.capacity{?requests: {{ index . 0 }}.?requests.optMap(amounts, amounts.transformMap(k, v, string(v)))}
{{- end }}

{{/* Takes an expression for a way to meet a request, and that field. Gives what a charge shares with its request. */}}
{{- define "dra-cpu.new.chargedFields" -}}
{{- $way := index . 0 -}}
?capacity: {{ $way }}.?capacity.optMap(c, {{ include "dra-cpu.new.capacity" (list "c" (index . 1)) }}), {{ "" -}}
?tolerations: {{ $way }}.?tolerations.optMap(ts, ts.map(t, Object.spec.devices.requests.{{ index . 1 }}.tolerations{
{{- include "dra-cpu.new.scalars" (list "t" (dict "string" (list "key" "operator" "value" "effect") "int" (list "tolerationSeconds"))) }}}))
{{- end }}

{{/* Takes exactly or firstAvailable. Gives the whole of the way `e`. */}}
{{- define "dra-cpu.new.way" -}}
{{- $type := print "Object.spec.devices.requests." . }}
{{- $scalars := dict "string" (list "deviceClassName" "allocationMode") "int" (list "count") }}
{{- $_ := eq . "exactly" | ternary (dict "bool" (list "adminAccess")) (dict "string" (append $scalars.string "name")) | mergeOverwrite $scalars }}
{{- $type }}{ {{- include "dra-cpu.new.scalars" (list "e" $scalars) }}, {{ include "dra-cpu.new.chargedFields" (list "e" .) }}, {{ "" -}}
?selectors: e.?selectors.optMap(ss, ss.map(s, {{ $type }}.selectors{cel: {{ $type }}.selectors.cel{expression: string(s.cel.expression)}}))}
{{- end }}

{{/* Patches that leave a list of just the user's constraints, to append to. Re-applying can leave ours behind. */}}
{{- define "dra-cpu.ownConstraintsOnly" -}}
(size(variables.constraints) == 0 ? [JSONPatch{op: 'add', path: '/spec/devices/constraints', value: []}] : {{ "" -}}
object.spec.devices.constraints.transformList(i, c, c.?requests.orValue([]).exists(name, name.startsWith('dra-cpu-budget-')), i) {{- "" -}}
.transformList(gone, i, JSONPatch{op: 'remove', path: '/spec/devices/constraints/' + string(i - gone)}))
{{- end }}

{{/* Takes a name, and an expression for a number of CPUs. Gives the alternative that a ResourceQuota counts. */}}
{{- define "dra-cpu.new.meter" -}}
Object.spec.devices.requests.firstAvailable{name: '{{ index . 0 }}', deviceClassName: 'exclusive-cpus', allocationMode: 'ExactCount', count: int({{ index . 1 }})}
{{- end }}
