{{- include "dra-cpu.readValues" . }}
{{- if include "dra-cpu.policyFeature" (list . "quota") }}
# The two alternatives of the meter that budget.dra.cpu adds to each claim.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: anchor.dra.cpu
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec:
  selectors:
  - cel:
      expression: device.driver == "dra.cpu" && device.attributes["dra.cpu"].?level.orValue("") == "anchor"
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: exclusive-cpus
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec:
  selectors:
  - cel: {expression: "false"}
---
# Validation comes after every change, so this holds whatever has failed or run in between.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: quota.dra.cpu
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [resource.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [resourceclaims]}
  matchConditions:
  - name: asks-for-cpus
    expression: >
      {{ include "dra-cpu.asksForCpus" . }}
  variables:
  - name: requests
    expression: dyn(object.spec.?devices.?requests.orValue([]))
  {{- (include "dra-cpu.step.meter" . | fromYaml).variables | toYaml | nindent 2 }}
  validations:
  - expression: variables.metered == 0 || variables.meterFits || !variables.needsCpus
    message: >-
      The quota's meter, dra-cpu-budget-meter, takes one of a claim's 32 requests and devices, and this
      claim leaves it none. Ask for at most 31, or split the claim.
  - expression: variables.metered == 0 || variables.meterFits || variables.needsCpus
    message: >-
      The quota's meter, dra-cpu-budget-meter, takes one of the 8 alternatives of a request that can do
      without CPUs, and this claim leaves it none. List at most 7 under firstAvailable.
  - expression: >
      variables.metered == 0 || !variables.meterFits || variables.ways.exists(ways,
        ways.exists(e, e.deviceClassName == 'exclusive-cpus' && e.?count.orValue(0) >= variables.metered))
    message: >-
      The claim's CPUs are not counted towards its namespace's quota. Try again; if this lasts, check
      that the policy budget.dra.cpu is bound, and that nothing changes claims after it.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: quota.dra.cpu
  labels: {{- include "dra-cpu.labels" . | nindent 4 }}
spec: {policyName: quota.dra.cpu, validationActions: [Deny]}
{{- end }}
