# Pods for the benchmarks on a real node. Source it beside a rig's control plane.
# shellcheck shell=bash

create_claim_template() {
  kubectl apply -f - >/dev/null <<END
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: one-cpu}
spec: {spec: {devices: {requests: [{name: cpus, exactly: {deviceClassName: numa.dra.cpu}}]}}}
END
}

# usage: pod_manifest NAME plain|claim|automatic SCRIPT [CONTAINERS]
pod_manifest() {
  local claims='' resources='' number
  case $2 in
    claim) claims='{name: cpus, resourceClaimTemplateName: one-cpu}' resources='claims: [{name: cpus}]' ;;
    automatic) resources='limits: {cpu: 1, memory: 64Mi}' ;;
  esac
  cat <<END
---
apiVersion: v1
kind: Pod
metadata: {name: $1, labels: {bench: "true"}}
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  resourceClaims: [$claims]
  containers:
END
  for ((number = 0; number < ${4:-1}; number++)); do
    echo "  - {name: app$number, image: localhost/busybox:test, resources: {$resources},"
    echo "     command: [sh, -c, '$3']}"
  done
}

# Takes the arguments of pod_manifest.
create_pod() { pod_manifest "$@" | kubectl create --validate=false -f - >/dev/null; }

# Prints what a pod has printed, once it has ended, and deletes it.
finish_pod() {
  kubectl wait "pod/$1" --for 'jsonpath={.status.phase}=Succeeded' --timeout 2m >/dev/null
  kubectl logs "$1"
  kubectl delete pod "$1" >/dev/null
}

delete_pods() { kubectl delete pods -l bench >/dev/null; }
