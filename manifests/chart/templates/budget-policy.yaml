{{- $api := include "dra-cpu.budgetApi" . }}
{{- if $api }}
{{- $classes := list "numa.dra.cpu" "socket.dra.cpu" "machine.dra.cpu" }}
{{- if include "dra-cpu.chargesDefaultClass" . }}
  {{- $classes = prepend $classes "dra.cpu" }}
{{- end }}
# Charges each CPU request of a claim to the machine budget and to a group budget, so that the
# scheduler cannot promise a CPU at two levels. Where a charge could refuse a claim that fits, it is
# left out, and published headroom remains the guard.
#
# Every node must publish the budget slice, starting with an anchor: a device that no class selects,
# with the machine budget's capacity. Kubernetes 1.34 also checks each request against the first device
# of its slice, so that device must never fill.
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicy
metadata:
  name: budget.dra.cpu
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
    # Templates stay as written: the claims made from them pass through here.
    - {apiGroups: [resource.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [resourceclaims]}
  failurePolicy: Ignore  # a malformed claim gets the server's own error
  reinvocationPolicy: Never
  matchConditions:
  - name: has-cpus
    expression: >
      object.spec.?devices.?requests.orValue([]).exists(r, r.?exactly.deviceClassName.orValue('') in
        {{ toJson $classes }})
  - name: not-charged-yet
    expression: "!object.spec.?devices.?requests.orValue([]).exists(r, r.name.startsWith('dra-cpu-budget-'))"
  # A spec is immutable: an update only gets back the charges that re-applying a manifest drops.
  - name: new-or-charged-before
    expression: >
      oldObject == null || oldObject.spec.?devices.?requests.orValue([]).exists(r, r.name.startsWith('dra-cpu-budget-'))
  variables:
  - name: requests
    expression: object.spec.devices.requests
  - name: constraints  # the user's own; re-applying can leave ours behind
    expression: >
      object.spec.devices.?constraints.orValue([]).filter(c,
        !c.?requests.orValue([]).exists(name, name.startsWith('dra-cpu-budget-')))
  # How many of a claim's 32 results are surely spare. allocationMode All has no count and may need all.
  - name: room
    expression: >
      32 - variables.requests.map(r,
        (has(r.exactly) ? [r.exactly] : r.firstAvailable).map(e, int(e.?count.orValue(32))).max()).sum()
  - name: cpus
    expression: >
      variables.requests.filter(r, has(r.exactly) && has(r.exactly.count) && !r.exactly.?adminAccess.orValue(false) &&
        r.exactly.deviceClassName in {{ toJson $classes }})
  - name: ends  # running total of their counts
    expression: variables.cpus.transformList(i, r, variables.cpus.transformList(j, q, j <= i, int(q.exactly.count)).sum())
  # One machine charge per device, so that each is rounded alike. Never copy a count: one larger than
  # the budget slice crashes the 1.34 scheduler.
  - name: machine
    expression: >
      [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
        .filter(n, n < variables.room && variables.ends.exists(end, n < end))
        .map(n, variables.cpus[variables.ends.filter(end, end <= n).size()])
  # No group charge for a count above 1: its devices may lie in different groups.
  - name: groups
    expression: >
      variables.cpus.filter(r, r.exactly.count == 1 && r.exactly.deviceClassName != 'machine.dra.cpu')
        .transformList(i, r, i < variables.room - size(variables.machine) && i < 32 - size(variables.constraints), r)
  - name: firstCpu
    expression: variables.requests.transformList(i, r, r in variables.cpus, i)
  mutations:
  # The scheduler backtracks through requests in order. Machine charges go first, so that a full node
  # fails at once; group charges go just before the CPU requests. Appending them instead makes a claim
  # of eight requests run into the scheduler's 10 s timeout.
  - patchType: JSONPatch
    jsonPatch:
      expression: |
        size(variables.machine) == 0 ? [] :
        variables.groups.transformList(i, r, JSONPatch{op: 'add',
          path: '/spec/devices/requests/' + string(variables.firstCpu[0] + i),
          value: Object.spec.devices.requests{name: 'dra-cpu-budget-group-' + string(i),
            exactly: Object.spec.devices.requests.exactly{deviceClassName: 'group-budget.dra.cpu',
              ?capacity: r.exactly.?capacity, ?tolerations: r.exactly.?tolerations}}}) +
        variables.machine.transformList(i, r, JSONPatch{op: 'add',
          path: '/spec/devices/requests/' + string(i),
          value: Object.spec.devices.requests{name: 'dra-cpu-budget-machine-' + string(i),
            exactly: Object.spec.devices.requests.exactly{deviceClassName: 'machine-budget.dra.cpu',
              ?capacity: r.exactly.?capacity, ?tolerations: r.exactly.?tolerations}}}) +
        [JSONPatch{op: 'add', path: '/spec/devices/constraints', value: variables.constraints}] +
        // A constraint that names no request would bind the charges too.
        variables.constraints.transformList(i, c, size(c.?requests.orValue([])) == 0, JSONPatch{op: 'add',
          path: '/spec/devices/constraints/' + string(i) + '/requests', value: variables.requests.map(r, r.name)}) +
        variables.groups.transformList(i, r, JSONPatch{op: 'add', path: '/spec/devices/constraints/-',
          value: Object.spec.devices.constraints{matchAttribute: 'dra.cpu/budgetGroup',
            requests: [string(r.name), 'dra-cpu-budget-group-' + string(i)]}})
---
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: budget.dra.cpu
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec: {policyName: budget.dra.cpu}
{{- end }}
