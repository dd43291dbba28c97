# The namespaces that confine a rig. Its network has no route out.
# shellcheck shell=bash disable=SC2154

# A PID and a start time identify a process even after its PID is reused.
# Every command of a test comes through here, so this starts no process.
read_start_time() {
  local fields
  read -ra fields 2>/dev/null <"/proc/$1/stat" && [[ ${fields[2]} != Z ]] && start_time=${fields[21]}
}

# Also sets `init` to the PID of the rig's first process.
running() {
  local started start_time
  [[ -s $state/init ]] && read -r init started <"$state/init" &&
    read_start_time "$init" && [[ $start_time == "$started" ]]
}

use_rig_environment() {
  export PATH=$state/bin:$PATH KUBECONFIG=$state/admin.conf KUBECACHEDIR=$state/cache
  unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
  unset "${!HELM_@}" "${!KUBERNETES_@}" "${!CONTAINERD_@}" # they would lead to another cluster
}

inside() (
  running || die "$name is not up"
  use_rig_environment
  exec nsenter -t "$init" -m -n -p -i -u env -C "$PWD" "$@"
)

# The kubelet overwrites these machine-wide settings, so it is given copies.
hide_sysctls() {
  local name
  for name in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}; do
    cat "/proc/sys/$name" >"/run/sysctl.${name##*/}"
    mount --bind "/run/sysctl.${name##*/}" "/proc/sys/$name"
  done
}

# PID 1 of the rig: when it exits, the kernel ends every process in it.
boot() {
  local pid start_time
  read -r pid _ </proc/self/stat # /proc is still the host's
  read_start_time "$pid"
  echo "$pid $start_time" >"$state/init.new"
  mount -t proc proc /proc
  # /var/lib/kubelet and its like need mount points, so the folders above them are replaced.
  mount -t tmpfs -o mode=755 tmpfs /run
  mount --bind "$state/lib" /var/lib
  mount --bind "$logs" /var/log
  mount --make-rshared / # for the propagation of volumes; already cut off from the host
  hostname "$node_name"
  ip link set lo up
  ip address add "$host_ip/32" dev lo
  ip address add "$api_ip/32" dev lo
  mv "$state/init.new" "$state/init"

  use_rig_environment
  [[ $kind != emulated ]] || start_guest # it boots while the control plane starts
  start_control_plane
  if [[ $kind == native ]]; then
    ln -s "$state/node" "$node_dir"
    ln -s "$state/bin" /run/rig-bin
    hide_sysctls
    start_node "$host_ip"
  fi
  wait -n "${daemons[@]}" # bash reaps orphans meanwhile
}

down() {
  local root deadline=$((SECONDS + 60))
  if running; then kill -KILL "$init"; fi
  while running; do
    ((SECONDS < deadline)) || die "process $init does not exit"
    sleep 0.1
  done
  for root in $(findmnt -lno TARGET -t cgroup,cgroup2); do
    [[ ! -d $root/$cgroup ]] || find "$root/$cgroup" -depth -type d -delete
  done
  rm -rf --one-file-system "$state"
}
