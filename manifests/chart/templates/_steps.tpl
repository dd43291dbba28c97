{{/*
The steps of budget-policy.yaml. Each is YAML with the `variables` that it needs and its `patch`. The
API server applies a policy's patches in order, and works the variables out anew for each.
*/}}

{{/* A spec is immutable, so an update only gets back what re-applying a manifest has dropped. */}}
{{- define "dra-cpu.step.restore" -}}
patch: |
  oldObject == null ? [] :
  oldObject.spec.devices.requests.transformList(i, r, r.name.startsWith('dra-cpu-budget-'),
    JSONPatch{op: 'add', path: '/spec/devices/requests/' + string(i), value: Object.spec.devices.requests{
      name: string(r.name),
      ?exactly: r.?exactly.optMap(e, {{ include "dra-cpu.new.way" "exactly" }}),
      ?firstAvailable: r.?firstAvailable.optMap(ways, ways.map(e, {{ include "dra-cpu.new.way" "firstAvailable" }}))}}) +
  oldObject.spec.devices.requests.transformList(i, r, r.?firstAvailable.orValue([]).exists(e, e.name == 'dra-cpu-budget-meter'),
    JSONPatch{op: 'add', path: '/spec/devices/requests/' + string(i) + '/firstAvailable/-',
      value: {{ include "dra-cpu.new.meter" (list "dra-cpu-budget-meter" "r.firstAvailable[size(r.firstAvailable) - 1].count") }}}) +
  {{ include "dra-cpu.ownConstraintsOnly" . }} +
  oldObject.spec.devices.?constraints.orValue([]).transformList(i, c,
    c.?requests.orValue([]).exists(name, name.startsWith('dra-cpu-budget-')),
    JSONPatch{op: 'add', path: '/spec/devices/constraints/-', value: Object.spec.devices.constraints{
      requests: c.requests.map(name, string(name)),
      {{ include "dra-cpu.new.scalars" (list "c" (dict "string" (list "matchAttribute" "distinctAttribute"))) }}}})
{{- end }}

{{/*
Charges each CPU request to the machine budget and to a group budget, so that the scheduler cannot
promise a CPU at two levels. Where a charge could refuse a claim that fits, it is left out, and
published headroom remains the guard.

Kubernetes 1.34 also checks each request against the first device of its slice, which is the
machine's. So a request for that device must follow its charge, or it would be counted twice.
*/}}
{{- define "dra-cpu.step.charge" -}}
variables:
- name: chargedBefore
  expression: variables.requests.exists(r, r.name.startsWith('dra-cpu-budget-') && r.name != 'dra-cpu-budget-meter')
# How many of a claim's 32 results are surely spare. allocationMode All has no count and may need all.
- name: room
  expression: >
    {{ (.Values.quota).enabled | default false | ternary 31 32 }} - variables.own.map(r,
      (has(r.exactly) ? [r.exactly] : r.firstAvailable).map(e, int(e.?count.orValue(32))).max()).sum()
- name: cpus
  expression: >
    variables.own.filter(r, has(r.exactly) && has(r.exactly.count) && !r.exactly.?adminAccess.orValue(false) &&
      r.exactly.deviceClassName.matches('{{ include "dra-cpu.chargedClasses" . }}'))
- name: ends  # running total of their counts
  expression: variables.cpus.transformList(i, r, variables.cpus.transformList(j, q, j <= i, int(q.exactly.count)).sum())
# One machine charge per device, so that each is rounded alike. Never copy a count: one larger than
# the slice crashes the 1.34 scheduler.
- name: machine
  expression: >
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
      .filter(n, n < variables.room && variables.ends.exists(end, n < end))
      .map(n, variables.cpus[variables.ends.filter(end, end <= n).size()])
# No group charge for a count above 1: its devices may lie in different groups.
- name: groups
  expression: >
    variables.cpus.filter(r, r.exactly.count == 1 && !r.exactly.deviceClassName.endsWith('machine.dra.cpu'))
      .transformList(i, r, i < variables.room - size(variables.machine) && i < 32 - size(variables.constraints), r)
# The scheduler tries requests in order, and backtracks. Each group charge follows its request, so
# that the order of CPU devices decides, and not that of the budgets. The machine charges go first:
# with them last, a claim of eight requests runs into the scheduler's 10 s timeout on a full node.
# Only a lone NUMA or socket request goes before them, so that a full node costs one search.
- name: chargesFrom
  expression: "size(variables.own) == 1 && size(variables.groups) == 1 ? 1 : 0"
patch: |
  oldObject != null || variables.chargedBefore || size(variables.machine) == 0 ? [] :
  variables.groups.transformList(i, r, JSONPatch{op: 'add',
    path: '/spec/devices/requests/' + string(variables.requests.indexOf(r) + 1 + i),
    value: Object.spec.devices.requests{name: 'dra-cpu-budget-group-' + string(i),
      exactly: Object.spec.devices.requests.exactly{deviceClassName: 'group-budget.dra.cpu',
        {{ include "dra-cpu.new.chargedFields" (list "r.exactly" "exactly") }}}}}) +
  variables.machine.transformList(i, r, JSONPatch{op: 'add',
    path: '/spec/devices/requests/' + string(variables.chargesFrom + i),
    value: Object.spec.devices.requests{name: 'dra-cpu-budget-machine-' + string(i),
      exactly: Object.spec.devices.requests.exactly{deviceClassName: 'machine-budget.dra.cpu',
        {{ include "dra-cpu.new.chargedFields" (list "r.exactly" "exactly") }}}}}) +
  {{ include "dra-cpu.ownConstraintsOnly" . }} +
  variables.groups.transformList(i, r, JSONPatch{op: 'add', path: '/spec/devices/constraints/-',
    value: Object.spec.devices.constraints{matchAttribute: 'dra.cpu/budgetGroup',
      requests: [string(r.name), 'dra-cpu-budget-group-' + string(i)]}})
{{- end }}

{{/* Someone else's policy may have changed an amount since it was charged. Uses the variables above. */}}
{{- define "dra-cpu.step.recharge" -}}
variables:
- name: charges
  expression: >
    variables.machine.transformList(i, r, 'dra-cpu-budget-machine-' + string(i)) +
    variables.groups.transformList(i, r, 'dra-cpu-budget-group-' + string(i))
- name: due  # for each of them
  expression: (variables.machine + variables.groups).map(r, r.exactly.?capacity.orValue({}))
patch: |
  oldObject != null ? [] :
  variables.requests.transformList(i, r, r.name in variables.charges && has(r.exactly) &&
      r.exactly.?capacity.orValue({}) != variables.due[variables.charges.indexOf(r.name)],
    JSONPatch{op: 'add', path: '/spec/devices/requests/' + string(i) + '/exactly/capacity',
      value: {{ include "dra-cpu.new.capacity" (list "variables.due[variables.charges.indexOf(r.name)]" "exactly") }}})
{{- end }}

{{/*
A ResourceQuota counts devices, and charges every alternative of a request whichever is chosen. So the
meter is a request whose first alternative always fits, and whose second is never reached and has a
device for each CPU. It replaces any that is there. It goes first for the same reason as a charge.

That first alternative fits only on this driver's nodes. A claim that can do without CPUs may go to
others, so there the meter is instead a last alternative of the user's own request, and never fits.
Where a claim has no room for the meter, it is left out, and quota.dra.cpu says so.
*/}}
{{- define "dra-cpu.step.meter" -}}
variables:
- name: ways  # of each request
  expression: >
    variables.requests.map(r, (has(r.exactly) ? [r.exactly] : r.firstAvailable).filter(e, !e.?adminAccess.orValue(false)))
- name: amounts  # of each way, in whole CPUs; allocationMode All has no count, and may take 32 devices
  expression: >
    variables.ways.map(ways, ways.map(e, int(e.?count.orValue(32)) * ([1] +
      e.?capacity.?requests.orValue({})
        .transformList(name, amount, name in ['dra.cpu/cpu', 'cpu'], quantity(string(amount)).asApproximateFloat())
        .map(cpus, int(cpus) + (cpus > double(int(cpus)) ? 1 : 0))).max()))
- name: metered  # budgets that a user asks for keep others off as many CPUs, so they count too
  expression: >
    ['{{ include "dra-cpu.chargedClasses" . }}', '^machine-budget[.]dra[.]cpu$', '^group-budget[.]dra[.]cpu$'].map(classes,
      variables.ways.transformList(i, ways,
        ([0] + ways.transformList(j, e, e.deviceClassName.matches(classes), variables.amounts[i][j])).max()).sum()).max()
- name: ourWays  # for each way: is it one that is metered?
  expression: >
    variables.ways.map(ways, ways.map(e,
      e.deviceClassName.matches('{{ include "dra-cpu.chargedClasses" . }}|^(machine|group)-budget[.]dra[.]cpu$')))
- name: otherWays  # of each request, how many are not a meter
  expression: >
    variables.requests.map(r, size(r.?firstAvailable.orValue([]).filter(e, e.name != 'dra-cpu-budget-meter')))
- name: needsCpus
  expression: variables.ourWays.exists(ours, size(ours) > 0 && !(false in ours))
- name: hosts  # the requests that could take the meter as an alternative; each may have eight
  expression: variables.ourWays.transformList(i, ours, true in ours && variables.otherWays[i] < 8, i)
- name: meterFits  # a claim may have 32 devices
  expression: >
    !variables.needsCpus ? size(variables.hosts) > 0 :
    variables.requests.filter(r, r.name != 'dra-cpu-budget-meter')
      .map(r, (has(r.exactly) ? [r.exactly] : r.firstAvailable).map(e, int(e.?count.orValue(1))).min()).sum() < 32
patch: |
  oldObject != null || variables.metered == 0 || !variables.meterFits ? [] :
  (variables.needsCpus ? [] : [variables.hosts[0]].map(i, JSONPatch{
    op: variables.otherWays[i] < size(variables.ways[i]) ? 'replace' : 'add',
    path: '/spec/devices/requests/' + string(i) + '/firstAvailable/' + string(variables.otherWays[i]),
    value: {{ include "dra-cpu.new.meter" (list "dra-cpu-budget-meter" "variables.metered") }}})) +
  variables.requests.transformList(i, r, r.name == 'dra-cpu-budget-meter',
    JSONPatch{op: 'remove', path: '/spec/devices/requests/' + string(i)}) +
  (!variables.needsCpus ? [] : [JSONPatch{op: 'add', path: '/spec/devices/requests/0',
    value: Object.spec.devices.requests{name: 'dra-cpu-budget-meter', firstAvailable: [
      Object.spec.devices.requests.firstAvailable{name: 'free', deviceClassName: 'anchor.dra.cpu', allocationMode: 'ExactCount', count: 1},
      {{ include "dra-cpu.new.meter" (list "cpus" "variables.metered") }}]}}])
{{- end }}

{{/* A constraint that names no request would bind the added ones too. */}}
{{- define "dra-cpu.step.narrow" -}}
patch: |
  size(variables.own) == size(variables.requests) ? [] :
  object.spec.devices.?constraints.orValue([]).transformList(i, c, size(c.?requests.orValue([])) == 0,
    JSONPatch{op: 'add', path: '/spec/devices/constraints/' + string(i) + '/requests', value: variables.own.map(r, string(r.name))})
{{- end }}
