# The emulated node: its disk, its hardware, and the way in.
# shellcheck shell=bash disable=SC2154

readonly guest_ip=10.200.0.2

kernel_dir() { echo "$cache/tools/kernel-$kernel_suite"; }

# With a thread for each CPU, Debian 12's QEMU 7.2 can keep its translation of the breakpoint that
# the kernel plants while it patches its own code, and the guest then spins on it for ever. The
# backported QEMU 10 seldom does. It takes its libraries and firmware from the installed packages.
link_emulator() {
  local folder=$cache/tools/qemu bin=
  if ! path_has qemu; then
    fetch_once "$folder" unpack_debian "$folder" bookworm-backports qemu-system-x86
    bin=$folder/usr/bin
  fi
  link_programs "$state/bin" "$bin" qemu-system-x86_64
}

check_emulator() {
  [[ $(uname -m) == x86_64 ]] || die "the emulated node runs this machine's programs, so it needs x86-64"
  hash qemu-system-x86_64 cpio depmod mke2fs socat xzcat ${systemd:+systemctl dbus-daemon} 2>/dev/null ||
    die "the emulated node needs QEMU and a few tools; install them with: manifests/setup numa"
  [[ -c /dev/net/tun ]] || die "the emulated node needs /dev/net/tun; try: modprobe tun"
}

# The disk holds the node's programs and state, as overlay snapshots need a local file system.
# Its /usr is the host's, read-only.
build_disk() {
  local root=$state/root name
  mkdir -p "$root"/{dev,etc,proc,run,sys,tmp,usr,var/log,opt/{bin,lib}}
  for name in bin sbin lib lib64; do ln -s "usr/$name" "$root/$name"; done
  ln -s ../run "$root/var/run"
  cp "$here"/guest/{boot,run-job} "$root/opt/bin"
  for name in kubelet "${containerd_programs[@]}" runc busybox ptp host-local loopback; do
    cp "$state/bin/$name" "$root/opt/bin"
  done
  # A runc from outside Debian may need its own, newer libseccomp.
  ldd "$(realpath "$state/bin/runc")" | awk '/libseccomp/ { print $3 }' |
    xargs -r cp -t "$root/opt/lib" || :
  ldconfig -r "$root" /opt/lib
  cp -a /etc/alternatives "$root/etc" # for awk
  echo root:x:0:0::/:/bin/bash >"$root/etc/passwd"
  echo 127.0.0.1 localhost >"$root/etc/hosts"
  openssl rand -hex 16 >"$root/etc/machine-id"
  touch "$root/etc/resolv.conf"
  [[ ! $systemd ]] || add_systemd "$root"
  mke2fs -q -t ext4 -O ^has_journal -d "$root" "$state/fresh-disk" 8G >/dev/null
  rm -rf "$root"
}

# systemd and D-Bus are the host's, in /usr. They start guest/boot, and little else.
add_systemd() {
  local units=$1/etc/systemd/system unit
  mkdir -p "$units" "$1/var/"{lib,tmp}
  echo messagebus:x:100:100::/:/bin/false >>"$1/etc/passwd"
  printf '%s\n' root:x:0: messagebus:x:100: >"$1/etc/group"
  for unit in systemd-{firstboot,sysusers,update-done,journal-catalog-update,binfmt,sysctl}.service \
    systemd-{tmpfiles-setup,tmpfiles-setup-dev,update-utmp,modules-load,random-seed}.service \
    {ldconfig,kmod-static-nodes,modprobe@}.service timers.target \
    sys-{fs-fuse-connections,kernel-config}.mount proc-sys-fs-binfmt_misc.automount; do
    ln -s /dev/null "$units/$unit"
  done
  cp "$here"/guest/rig.{service,target} "$units"
  ln -s rig.target "$units/default.target"
}

unpack_kernel() {
  unpack_debian "$1" "$kernel_suite" linux-image-amd64
  [[ -e $1/lib ]] || ln -s usr/lib "$1/lib"
  depmod -b "$1" "$(ls "$1/lib/modules")"
}

# Debian builds these drivers as modules, and no other can be loaded later.
build_initramfs() {
  local dir=$state/initramfs kernel module file
  kernel=$(kernel_dir)
  mkdir -p "$dir"/{bin,dev,modules,new}
  cp "$state/bin/busybox" "$dir/bin"
  cp "$here/guest/init" "$dir"
  modprobe -d "$kernel" -S "$(ls "$kernel/lib/modules")" --show-depends -a virtio_pci virtio_blk \
    virtio_net 9pnet_virtio 9p ext4 overlay veth | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
    while read -r module; do
      file=/modules/$(basename "$module" .xz)
      xzcat -f "$module" >"$dir$file"
      echo "$file"
    done >"$dir/order"
  (cd "$dir" && find . | cpio --quiet -o -H newc) >"$state/initrd"
}

build_guest() {
  link_emulator
  fetch_once "$(kernel_dir)" unpack_kernel "$(kernel_dir)"
  build_disk
  build_initramfs
}

# Adds the machine of README.md to `hardware`.
describe_machine() {
  local megabytes=0 node other memory distance
  for node in 0 1 2 3 4; do
    memory=
    if [[ " $memoryless " != *" $node "* ]]; then
      hardware+=(-object "memory-backend-ram,id=ram$node,size=1G")
      memory=,memdev=ram$node megabytes=$((megabytes + 1024))
    fi
    hardware+=(-numa "node,nodeid=$node$memory")
  done
  # The kernel ignores a node with nothing in it, so node 5 has a DIMM that stays offline.
  hardware+=(-numa "node,nodeid=5" -object "memory-backend-ram,id=ram5,size=128M"
    -device "pc-dimm,memdev=ram5,node=5" -m "${megabytes}M,slots=1,maxmem=$((megabytes + 1024))M")
  for node in 0 1 2 3 4; do
    for ((other = node + 1; other <= 5; other++)); do
      distance=$((other > 3 ? 40 : node / 2 == other / 2 ? 12 : 32))
      hardware+=(-numa "dist,src=$node,dst=$other,val=$distance")
    done
  done
  # The default CPUs claim to be AMD's, whose threads need a feature that the emulator lacks.
  hardware+=(-cpu Westmere -smp "16,sockets=2,cores=4,threads=2")
  for node in 0 1 2 3; do
    for other in 0 1; do
      hardware+=(-numa "cpu,node-id=$node,socket-id=$((node / 2)),core-id=$((node % 2 * 2 + other))")
    done
  done
  for node in 1 2; do # a device under an expander root needs a port between them
    hardware+=(-device "pxb-pcie,id=root$node,bus=pcie.0,bus_nr=$((node * 64)),numa_node=$node"
      -device "pcie-root-port,id=port$node,bus=root$node,chassis=$node"
      -device "virtio-rng-pci,bus=port$node")
  done
}

# usage: share_folder TAG PATH[,OPTION...]
share_folder() {
  hardware+=(-fsdev "local,id=$1,security_model=none,path=$2"
    -device "virtio-9p-pci,fsdev=$1,mount_tag=$1,bus=pcie.0")
}

start_guest() {
  local hardware=() kernel=("$(kernel_dir)"/boot/vmlinuz-*)
  # A starved guest must not take itself for broken, nor fall back to the slow emulated HPET.
  local options=(console=ttyS0 quiet panic=-1 nowatchdog no_timer_check tsc=reliable
    mitigations=off cryptomgr.notests numa_balancing=disable memhp_default_state=offline)
  # The emulator translates a program anew for each address it loads at, and clears pages slowly.
  options+=(norandmaps transparent_hugepage=never init_on_alloc=0)
  # Turning on a tracepoint patches the kernel, which can crash the guest while other CPUs run that
  # code. So those of tests/cluster/noise/count are on from before the other CPUs start.
  options+=('trace_event=sched:sched_switch,irq:irq_handler_entry,irq_vectors:local_timer_entry')
  [[ ! $isolated ]] || options+=("isolcpus=$isolated")
  ip tuntap add tap0 mode tap
  ip address add "$host_ip/24" dev tap0
  ip link set tap0 up
  ip route add "$pod_subnet" via "$guest_ip"
  describe_machine
  share_folder usr /usr,readonly=on,multidevs=remap
  share_folder node "$state/node"
  share_folder log "$logs"
  boot_guest qemu-system-x86_64 -nodefaults -display none -no-reboot -machine q35 \
    -accel tcg,thread=multi "${hardware[@]}" \
    -kernel "${kernel[0]}" -initrd "$state/initrd" -append "${options[*]}" \
    -serial "file:$logs/console.log" \
    -drive "file=$state/disk,format=raw,if=none,id=disk,cache=unsafe" \
    -device virtio-blk-pci,drive=disk,bus=pcie.0,num-queues=4 \
    -netdev tap,id=net,ifname=tap0,script=no,downscript=no \
    -device virtio-net-pci,netdev=net,bus=pcie.0,romfile= &>"$logs/qemu.log" &
  daemons+=($!)
}

# Runs the emulator. A starved kernel can hang as it boots, before anything under test is installed,
# so such a boot is repeated from a fresh disk, with more patience each time.
boot_guest() {
  local patience deadline
  for patience in 120 200 300; do
    cp --sparse=always "$state/fresh-disk" "$state/disk"
    "$@" &
    deadline=$((SECONDS + patience))
    while [[ ! -e $logs/booted ]] && ((SECONDS < deadline)) && kill -0 $! 2>/dev/null; do sleep 1; done
    if [[ -e $logs/booted ]]; then
      wait $!
      return
    fi
    kill -KILL $! 2>/dev/null || :
    wait $! || :
    mv "$logs/console.log" "$logs/failed-boot-$patience.log"
  done
  die "the emulated node does not boot"
}

# Hands a command to guest/run-job. Returns 255 if the guest does not answer.
in_guest() {
  local job status=255
  job=$(mktemp -d "$state/node/job.XXXXXX")
  # Quoted for a plain sh, which starts much faster than bash under emulation.
  printf "'%s' " "${@//\'/\'\\\'\'}" >"$job/command"
  inside socat -t 86400 - \
    "TCP:$guest_ip:7000,connect-timeout=30,keepalive,keepidle=10,keepintvl=5" <<<"${job##*/}" || :
  if [[ -s $job/status ]]; then
    cat "$job/stderr" >&2
    status=$(<"$job/status")
  fi
  rm -rf "$job"
  return "$status"
}
