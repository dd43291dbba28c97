# Starts containerd and the kubelet. Runs on the node, of either kind.
# shellcheck shell=bash disable=SC2154

readonly node_dir=/run/rig

# The kubelet wants its root to exist in every hierarchy. Only pods live there.
create_cgroups() {
  local root file controller
  for root in $(findmnt -lno TARGET -t cgroup,cgroup2); do
    mkdir -p "$root/$cgroup"
    if [[ $root == /sys/fs/cgroup ]]; then # version 2 alone: controllers are handed down
      for controller in $(<"$root/cgroup.controllers"); do
        echo "+$controller" >"$root/cgroup.subtree_control"
      done
    elif [[ -f $root/cpuset.cpus ]]; then # version 1: a new cpuset is empty
      for file in cpuset.{cpus,mems}; do cat "$root/$file" >"$root/$cgroup/$file"; done
    fi
  done
}

# usage: start_node NODE_IP
start_node() {
  [[ $systemd ]] || create_cgroups
  mkdir -p /run/cdi
  supervise containerd --config "$node_dir/containerd.toml"
  wait_for containerd
  ctr -n k8s.io images import --local "$node_dir/busybox.tar"
  supervise kubelet --config "$node_dir/kubelet.yaml" --kubeconfig "$node_dir/kubelet.conf" \
    --feature-gates "KubeletCrashLoopBackOffMax=true,$gates" --node-ip "$1" -v 2
}
