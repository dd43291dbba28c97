# For benchmarks in which a pod takes turns beside noisy neighbours, on a native rig with the chart's
# default values. Source it from outside the rig, with `seconds` set to the default length of a turn.
# shellcheck shell=bash disable=SC2034,SC2154

if (($# < 1 || $# > 4)) || [[ ! ${3:-1}:${4:-1} =~ ^[1-9][0-9]*:[1-9][0-9]*$ ]]; then
  echo "usage: ${0##*/} RIG [BUILD_DIR [ROUNDS [SECONDS]]]" >&2
  exit 2
fi
name=$1 build=${2:-$here/../../build} rounds=${3:-5} seconds=${4:-$seconds}
cpus=$(nproc)

rig() { "$here/../rig/rig" "$1" "$name" "${@:2}"; }
kubectl() { rig exec kubectl "$@"; }
fail() { echo "${0##*/}: $*" >&2; exit 1; }

# usage: confine_control_plane CPULIST
confine_control_plane() {
  # shellcheck disable=SC2016 # the rig's shell expands these
  rig exec bash -c 'for daemon in etcd kube-{apiserver,scheduler,controller-manager}; do
    until taskset -acp "$0" "$(<"/run/$daemon.pid")" >/dev/null; do ((++tries < 9)) || exit; done; done' "$1"
}

# A worker node has no control plane, so the rig's is kept on CPU 0, which is never granted.
set_up() {
  local lend
  [[ -x $build/tests/benchmarks/load/bench_load ]] || fail "first run: cmake --build $build --target bench_load"
  kubectl -n kube-system rollout status daemonset/dra-cpu --timeout 1m >/dev/null || fail "first run: tests/rig/install $name"
  program=$(rig copy "$build/tests/benchmarks/load/bench_load")
  confine_control_plane 0
  for lend in false true; do
    cat <<END
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: lend-$lend}
spec:
  spec:
    devices:
      requests: [{name: cpus, exactly: {deviceClassName: numa.dra.cpu}}]
      config: [{opaque: {driver: dra.cpu, parameters: {cpuConfig: {$([[ $lend == false ]] || echo lend: true)}}}}]
END
  done | kubectl apply -f - >/dev/null
}

clean_up() {
  delete_pods
  confine_control_plane "$(</sys/devices/system/cpu/online)"
}

delete_pods() { kubectl delete pods -l bench --timeout 2m >/dev/null; }

readonly guaranteed='limits: {cpu: 1, memory: 512Mi}'

# The container has bench_load at /load, and shares /counters with the others.
# usage: pod NAME IMAGE ARGUMENTS RESOURCES [CLAIM_TEMPLATE]
pod() {
  cat <<END
---
apiVersion: v1
kind: Pod
metadata: {name: $1, labels: {bench: "true"}}
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  resourceClaims: [${5:+"{name: cpus, resourceClaimTemplateName: $5}"}]
  volumes:
  - {name: load, hostPath: {path: $program}}
  - {name: counters, hostPath: {path: /run/counters, type: DirectoryOrCreate}}
  - {name: data, emptyDir: {medium: Memory}}
  containers:
  - name: app
    image: localhost/$2:test
    command: [$3]
    resources: {${5:+"claims: [{name: cpus}], "}$4}
    volumeMounts:
    - {name: load, mountPath: /load}
    - {name: counters, mountPath: /counters}
    - {name: data, mountPath: /var/lib/postgresql}
END
}

# usage: neighbour NAME compute|cache THREADS [RESOURCES]
neighbour() { pod "$1" busybox "/load, neighbour, /counters/$1, $2, '$3'" "${4:-}"; }

start_pods() {
  kubectl create --validate=false -f - >/dev/null
  kubectl wait pods -l bench --for condition=Ready --timeout 2m >/dev/null || {
    kubectl events >&2
    fail "the pods did not start"
  }
}

# Proves that an arm is what its name says. usage: await_cpu_count POD COUNT
await_cpu_count() {
  local deadline=$((SECONDS + 60)) count
  until count=$(kubectl exec "$1" -- nproc) && ((count == $2)); do
    ((SECONDS < deadline)) || fail "pod $1 may run on $count CPUs, and should have $2"
    sleep 0.5
  done
}

# Runs a jq program on the array of all turns. usage: report PROGRAM <TURNS
report() {
  jq -rs '
    def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;
    def hundredths: . * 100 | round | "\(. / 100 | floor).\(. % 100 + 100 | tostring | .[1:])";
    def ms: . / 1000 | hundredths;
    def percent: "\(. * 1000 | round / 10)%";
    def with_range(format): "\(median | format) (\(min | format) to \(max | format))";
    def row: "| \(join(" | ")) |";
    def verdict: if . then "met" else "**missed**" end;
    # Takes the figures of two arms, by round.
    def ratio_row($title; $limit): (map(median) | .[0] / .[1]) as $ratio | (transpose | map(.[0] / .[1])) as $rounds
      | [$title, "\($ratio | hundredths)x; \($rounds | min | hundredths) to \($rounds | max | hundredths) by round",
         "\($limit)x or less: \($ratio <= $limit | verdict)"] | row;
    '"$1"
}
