{{- include "dra-cpu.readValues" . }}
{{- if and .Values.deviceClasses.create (include "dra-cpu.needsCountGuard" .) }}
# On Kubernetes 1.34, a CPU request with a count above 1 can be refused although it fits, and crashes
# the scheduler if the count exceeds the number of devices in the slice. It also escapes group budgets.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: count.dra.cpu
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [resource.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [resourceclaims, resourceclaimtemplates]}
  variables:
  - name: spec
    expression: "has(object.spec.spec) ? object.spec.spec : object.spec"
  - name: requests  # null, not absent, in a claim that has none
    expression: dyn(variables.spec.?devices.?requests.orValue([]))
  validations:
  - expression: >
      variables.requests == null || variables.requests.all(r,
        (has(r.exactly) ? [r.exactly] : r.firstAvailable).all(e,
          e.?count.orValue(1) == 1 || !('.' + e.deviceClassName).endsWith('.dra.cpu')))
    message: Ask for more CPUs with capacity.requests, or with one request per NUMA node or socket, not with count.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: count.dra.cpu
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec: {policyName: count.dra.cpu, validationActions: [Deny]}
{{- end }}
