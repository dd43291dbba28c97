{{- include "dra-cpu.readValues" . }}
{{- /* CEL for a parameter's value as the daemon compares it. It is '' if the value sets nothing. */}}
{{- define "dra-cpu.spelling" -}}
({{ . }} in [dyn(null), dyn([]), dyn({})] ? '' : type({{ . }}) == list ? '[...]' : type({{ . }}) == map ? '{...}' : string({{ . }}).trim().lowerAscii())
{{- end }}

{{- if .Values.deviceClasses.create }}
{{- $lists := .Files.Get "lists.json" | fromJson }}
{{- $words := $lists.parameterWords }}
{{- $keys := $lists.parameterKeys }}
{{- $pageBytes := dict "dra.cpu/memory" 1 "dra.cpu/hugepages2Mi" 2097152 "dra.cpu/hugepages1Gi" 1073741824 }}
{{- $capacities := concat (list "dra.cpu/cpu") (keys $pageBytes | sortAlpha) }}

{{- $levelClass := "(.+[.])?(numa|socket|machine)[.]dra[.]cpu" }}
{{- $nearMiss := "(?i)^(.+[.]dra[.]cpu|dra[-.]?(driver[-.])?cpus?|cpus?[-.]?dra)$" }}
{{- /* Keeps the largest object within the server's cost limit. The daemon reads the rest. */}}
{{- $maxRanges := 128 }}

{{- range $name, $action := dict "mistakes.dra.cpu" "Deny" "template-mistakes.dra.cpu" "Warn" }}
---
# Finds mistakes in parameters, in the capacity's name and in the driver's name. A claim made from a
# template gets only a warning: the template may be older than this policy, and its pods may run.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "dra-cpu.labels" $ | nindent 4 }}
spec:
  failurePolicy: Ignore  # what cannot be judged here is left to the daemon
  matchConstraints:
    resourceRules:
    # Their specs are immutable, so an update brings no new mistake.
    - {apiGroups: [resource.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [resourceclaims, resourceclaimtemplates]}
    - {apiGroups: [resource.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deviceclasses]}
  matchConditions:
  # Other drivers' claims end here, at little cost to the API server.
  - name: {{ eq $action "Warn" | ternary "made-from-a-template" "written-directly" }}-and-about-cpus
    expression: >
      (object.kind == 'ResourceClaim' &&
        object.metadata.?annotations[?'resource.kubernetes.io/pod-claim-name'].hasValue()) == {{ eq $action "Warn" }} &&
      (object.kind == 'DeviceClass' || [dyn(object).spec.?spec.orValue(object.spec).devices].exists(devices,
        has(devices.config) && devices.config.exists(c, has(c.opaque) && c.opaque.driver.lowerAscii().contains('cpu')) ||
        devices.?requests.orValue(null) != null && devices.requests.exists(r, (has(r.exactly) ? [r.exactly] : r.firstAvailable).exists(e,
          e.deviceClassName.endsWith('dra.cpu') ||
          has(e.capacity) && e.capacity.?requests.orValue({}).exists(name, name.startsWith('dra.cpu/'))))))
  {{- if not $.Values.deviceClasses.createDefault }}
  # dra-driver-cpu has the same driver name and other rules. Only a level's class rules out its nodes.
  - name: not-for-dra-driver-cpu
    expression: >
      object.kind == 'DeviceClass' ? object.metadata.name.matches('^{{ $levelClass }}$') :
      [dyn(object).spec.?spec.orValue(object.spec).?devices.?requests.orValue(null)].exists(requests,
        requests != null && requests.exists(r, (has(r.exactly) ? [r.exactly] : r.firstAvailable).all(e,
          e.deviceClassName.matches('^{{ $levelClass }}$'))))
  {{- end }}
  variables:
  # What the object holds.
  - name: isClass
    expression: object.kind == 'DeviceClass'
  - name: body
    expression: "variables.isClass ? dyn(object).spec : dyn(object).spec.?spec.orValue(object.spec).devices"
  - name: requests  # the user's, each as the list of its alternatives; null in a claim that has none
    expression: >
      variables.body.?requests.orValue(null) == null ? [] :
      variables.body.requests.filter(r, !r.name.startsWith('dra-cpu-budget-'))
        .map(r, has(r.exactly) ? [r.exactly] : r.firstAvailable)
  - name: cpuClass
    expression: "'^({{ $levelClass }}|dra[.]cpu)$'"
  - name: onlyCpus
    expression: >
      variables.isClass ? object.metadata.name.matches(variables.cpuClass) :
      size(variables.requests) > 0 && variables.requests.all(r, r.all(e, e.deviceClassName.matches(variables.cpuClass)))
  - name: entries  # a class may keep those that it had
    expression: >
      variables.body.?config.orValue([])
        .filter(c, has(c.opaque) && (oldObject == null || !(c in dyn(oldObject).spec.?config.orValue([]))))
        .map(c, c.opaque)
  - name: selectedDrivers  # likewise
    expression: >
      variables.body.?selectors.orValue([])
        .filter(s, oldObject == null || !(s in dyn(oldObject).spec.?selectors.orValue([])))
        .map(s, s.cel.expression.replace("'", '"').replace(' ', '').trim())
        .filter(text, text.startsWith('device.driver=="') && !text.contains('||'))
        .map(text, text.split('"', 3)[1])
  - name: parameters
    expression: variables.entries.filter(e, e.driver == 'dra.cpu').map(e, e.parameters)
  - name: configs
    expression: variables.parameters.filter(p, type(p.?cpuConfig.orValue(null)) == map).map(p, p.cpuConfig)
  - name: words
    expression: {{ toJson $words | quote }}
  - name: choices  # of each config, as 'key: word'
    expression: >
      variables.configs.map(c, variables.words.filter(key, key in c)
        .map(key, key + ': ' + {{ include "dra-cpu.spelling" "c[key]" }}).filter(choice, !choice.endsWith(': ')))
  - name: cpusets  # of each config, as one text
    expression: >
      variables.configs.map(c, c.?cpuset.orValue(null))
        .map(value, type(value) != list ? [value] : size(value) <= {{ $maxRanges }} ? value : [])
        .map(parts, parts.map(part, {{ include "dra-cpu.spelling" "part" }}).filter(text, text != '').join(','))
  - name: latencies  # of each config
    expression: >
      variables.configs.map(c, c.?idleLatencyMicros.orValue(null)).map(value, {{ include "dra-cpu.spelling" "value" }})

  # What is wrong with it.
  - name: wrongDrivers  # where only CPUs are asked for, a cpuConfig can be meant for no other driver
    expression: >
      (variables.entries.filter(e, e.driver.matches('{{ $nearMiss }}') || variables.onlyCpus && has(e.parameters.cpuConfig))
        .map(e, e.driver) + variables.selectedDrivers.filter(name, size(name) < 64 && name.matches('{{ $nearMiss }}')))
        .filter(name, name != 'dra.cpu')
  - name: wrongCapacities
    expression: >
      variables.requests.map(r, r.map(e, e.?capacity.?requests.orValue({}).filter(name, !(name in {{ toJson $capacities }}) &&
          (name.startsWith('dra.cpu/') || e.deviceClassName.matches(variables.cpuClass))))
        .filter(names, size(names) > 0).map(names, names[0])).filter(names, size(names) > 0).map(names, names[0])
  - name: pageBytes
    expression: {{ toJson $pageBytes | quote }}
  - name: withMemory  # the requests that name any
    expression: >
      variables.requests.map(r, r.filter(e, has(e.capacity) && e.capacity.?requests.orValue({}).exists(name, name in variables.pageBytes)))
  - name: strayKeys
    expression: >
      variables.parameters.filter(p, p.exists(key, !(key in ['apiVersion', 'cpuConfig'])))
  - name: unknownKeys
    expression: variables.configs.filter(c, c.exists(key, !(key in {{ toJson $keys }})))
  - name: wrongWords
    expression: >
      variables.choices.map(choices, choices.map(choice, choice.split(': ', 2)).filter(pair, !(pair[1] in variables.words[pair[0]])))
        .filter(pairs, size(pairs) > 0).map(pairs, pairs[0])
  - name: contradictions  # what fixes the CPUs of a config that says they are movable
    expression: >
      variables.choices.transformList(i, choices, 'movable: true' in choices,
          (variables.cpusets[i] == '' ? [] : ['cpuset']) + choices.filter(choice, choice in {{ toJson $lists.fixingChoices }}) +
          (variables.latencies[i] == '' ? [] : ['idleLatencyMicros']))
        .filter(fixing, size(fixing) > 0).map(fixing, fixing[0])
  validations:
  - expression: size(variables.wrongDrivers) == 0
    messageExpression: >
      'the CPU driver is named dra.cpu; write that in place of "' + variables.wrongDrivers[0] + '"'
  - expression: size(variables.wrongCapacities) == 0
    messageExpression: >
      'CPU devices have no capacity "' + variables.wrongCapacities[0] + '"; use {{ join " or " $capacities }}'
  - expression: >
      variables.withMemory.all(r, r.all(e, !e.deviceClassName.matches('(^|[.])(socket|machine)[.]dra[.]cpu$')))
    message: only a NUMA node can give memory or huge pages; use class numa.dra.cpu, with a request for each node
  - expression: >
      variables.withMemory.all(r, r.all(e, e.capacity.requests.all(name, amount, !(name in variables.pageBytes) ||
        int(quantity(string(amount)).asApproximateFloat()) % variables.pageBytes[name] == 0)))
    message: "huge pages are asked for in bytes, as in a pod's resources; for eight pages of 1Gi, write 8Gi"
  - expression: size(variables.strayKeys) == 0
    messageExpression: >
      'unknown key "' + variables.strayKeys[0].filter(key, !(key in ['apiVersion', 'cpuConfig']))[0] +
      '"; only apiVersion and cpuConfig go here, and the options go under cpuConfig'
    message: only apiVersion and cpuConfig go in the parameters, and the options go under cpuConfig
  - expression: >
      variables.parameters.all(p, !has(p.apiVersion) || {{ include "dra-cpu.spelling" "p.apiVersion" }} in ['', 'v1alpha1'])
    message: the apiVersion of the parameters is not known; use v1alpha1
  - expression: >
      variables.parameters.all(p, !has(p.cpuConfig) || type(p.cpuConfig) == map || {{ include "dra-cpu.spelling" "p.cpuConfig" }} == '')
    message: "cpuConfig must be a mapping, such as {movable: false}"
  {{- $unknown := printf "unknown parameter; the known ones are %s and %s" (initial $keys | join ", ") (last $keys) }}
  - expression: size(variables.unknownKeys) == 0
    messageExpression: >
      'cpuConfig.' + variables.unknownKeys[0].filter(key, !(key in {{ toJson $keys }}))[0] + ': {{ $unknown }}'
    message: cpuConfig has an {{ $unknown }}
  - expression: size(variables.wrongWords) == 0
    messageExpression: >
      'cpuConfig.' + variables.wrongWords[0][0] + ': "' + variables.wrongWords[0][1] + '" is not allowed; use ' +
      variables.words[variables.wrongWords[0][0]].join(' or ')
    message: a value in cpuConfig is not allowed; use one of its key's words
  - expression: >
      variables.cpusets.all(text, text == '' || (text + ',').findAll('[^,]*,', {{ $maxRanges }}).all(range,
        range.matches(r'^([\s\0]*\d+[\s\0]*[-,]){1,2}$') && range.findAll(r'\d+').map(id, double(id)).isSorted()))
    message: "cpuConfig.cpuset: write ids and ranges such as 0-3,8"
  - expression: variables.latencies.all(text, size(text) < 8 && text.matches('^[0-9]*$'))
    message: "cpuConfig.idleLatencyMicros: write whole microseconds, such as 10"
  - expression: size(variables.contradictions) == 0
    messageExpression: >
      'cpuConfig has `movable: true` and `' + variables.contradictions[0] + '`, which fixes the CPUs in place; remove one'
  # A claim can override its class's spread, and one entry another's.
  - expression: >
      variables.isClass || variables.choices.exists(choices, 'spread: none' in choices) ||
      !variables.choices.exists(i, choices, 'spread: numa' in choices && variables.cpusets[i] != '')
    message: "`cpuset` names the CPUs, so `spread: numa` cannot choose them; remove one"
  - expression: >
      variables.isClass || variables.choices.exists(choices, 'lend: false' in choices || 'quiet: false' in choices) ||
      !variables.choices.exists(choices, 'lend: true' in choices && 'quiet: true' in choices)
    message: "`quiet: true` keeps others off the CPUs, so `lend: true` cannot apply; remove one"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "dra-cpu.labels" $ | nindent 4 }}
spec: {policyName: {{ $name }}, validationActions: [{{ $action }}]}
{{- end }}
{{- end }}
