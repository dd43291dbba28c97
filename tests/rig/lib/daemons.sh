# Keeps a rig's daemons running, and lets tests stop and start them. Also runs in the emulated node.
# shellcheck shell=bash disable=SC2154

daemons=()

say() { echo "rig: $*" >&2; }
die() { say "$@"; exit 1; }

answers() {
  case $1 in
    containerd) ctr --connect-timeout 1s version ;;
    kubelet) busybox wget -qO- http://127.0.0.1:10248/healthz ;;
    kube-apiserver) kubectl get --raw /readyz ;;
    *) test -e "/run/$1.pid" ;;
  esac &>/dev/null
}

# Runs a command in the background, and again whenever it is killed. If it fails, so does the rig.
supervise() {
  while :; do
    while [[ -e /run/$1.stopped ]]; do sleep 0.1; done
    # The kubelet exits unless containerd answers at its start.
    [[ $1 != kubelet ]] || wait_for containerd
    # Bash would have its background jobs ignore SIGINT and SIGQUIT.
    env --default-signal "$@" &>>"$logs/$1.log" &
    echo $! >"/run/$1.pid"
    wait $! || (($? > 128)) || [[ -e /run/$1.stopped ]] || die "$1 failed; see $1.log"
    rm "/run/$1.pid"
  done &
  daemons+=($!)
}

wait_for() {
  local pid
  until answers "$1"; do
    for pid in "${daemons[@]}"; do kill -0 "$pid" 2>/dev/null || exit 1; done
    sleep 0.2
  done
}

stop_daemon() {
  local signal=TERM
  [[ $1 != kube-apiserver ]] || signal=KILL # it would wait a minute for its watches to end
  : >"/run/$1.stopped"
  while [[ -e /run/$1.pid ]]; do
    kill "-$signal" "$(<"/run/$1.pid")" 2>/dev/null || :
    sleep 0.5
  done
}

start_daemon() {
  rm -f "/run/$1.stopped"
  wait_for "$1"
}
