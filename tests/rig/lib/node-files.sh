# The folder that either kind of node sees at /run/rig: configuration, credentials and images.
# shellcheck shell=bash disable=SC2154

readonly pod_subnet=10.201.0.0/24 test_image=localhost/busybox:test

write_containerd_config() {
  local nri_timeout=2s
  # A busy host can stall the emulated node, and containerd drops a plugin that answers late.
  [[ $kind == native ]] || nri_timeout=15s
  # Both 1.7 and 2.x read version 2. In 1.7, NRI and CDI are off by default.
  cat >"$state/node/containerd.toml" <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"] # it would write to the host's /opt
[plugins."io.containerd.nri.v1.nri"]
disable = false
plugin_registration_timeout = "30s"
plugin_request_timeout = "$nri_timeout"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$test_image"
enable_cdi = true
restrict_oom_score_adj = true # lowering the score needs CAP_SYS_RESOURCE
disable_apparmor = true
cni = { bin_dir = "/run/rig-bin", conf_dir = "$node_dir/cni" }
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { SystemdCgroup = $([[ $systemd ]] && echo true || echo false) }
END
  cat >"$state/node/cni/pods.conflist" <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp",
  "ipam": {"type": "host-local", "subnet": "$pod_subnet", "routes": [{"dst": "10.0.0.0/8"}]}}]}
END
}

write_kubelet_config() {
  cp "$state"/{ca.crt,kubelet.conf} "$state/node"
  cat >"$state/node/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: $node_dir/ca.crt}}
$([[ $systemd ]] && echo "cgroupDriver: systemd" || echo "cgroupRoot: /$cgroup")
oomScoreAdj: $(</proc/self/oom_score_adj) # lowering it needs CAP_SYS_RESOURCE
failSwapOn: false
failCgroupV1: false
makeIPTablesUtilChains: false
resolvConf: ""
clusterDNS: [$host_ip] # nothing listens there; it only saves each pod a warning
volumePluginDir: /var/lib/flexvolume # the default is in the host's /usr
imageGCHighThresholdPercent: 100 # a collected image could not be pulled again
evictionHard: {memory.available: 50Mi}
syncFrequency: 10s # also the time until a refused claim is prepared again
crashLoopBackOff: {maxContainerRestartPeriod: 1s} # tests kill containers again and again
END
}

# One image serves as both the pods' sandbox and their workload.
write_test_image() {
  local rootfs=$state/busybox applet
  mkdir -p "$rootfs/bin"
  mkdir -m 1777 "$rootfs/tmp"
  cp "$state/bin/busybox" "$rootfs/bin"
  for applet in $("$rootfs/bin/busybox" --list); do
    [[ $applet == busybox ]] || ln -s busybox "$rootfs/bin/$applet"
  done
  "$here/../../manifests/image/pack" "$rootfs" "$test_image" "$state/node/busybox.tar" sleep infinity
}

write_node_files() {
  local node_ip=$host_ip
  [[ $kind == native ]] || node_ip=$guest_ip
  mkdir "$state"/node/{cni,files}
  cp "$here"/lib/{daemons,node}.sh "$state/node"
  declare -p systemd gates cgroup node_ip node_name host_ip >"$state/node/settings"
  write_containerd_config
  write_kubelet_config
  write_test_image
}
