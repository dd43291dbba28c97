# Finds or fetches the programs of a cluster. Nothing is installed: downloads are unpacked in a cache.
# shellcheck shell=bash disable=SC2154

readonly kubernetes_version=1.34.3 # the packaged one, and the oldest that works
readonly kubernetes_servers=(kube-apiserver kube-scheduler kube-controller-manager kubelet)
readonly containerd_programs=(containerd containerd-shim-runc-v2 ctr)

# Prints the 34 of a Kubernetes program's version 1.34.3.
minor_version_of() { "$1" --version | sed -n 's/^Kubernetes v1\.\([0-9]*\)\..*/\1/p'; }

# Whether the PATH has a version of a package that the rig can use.
path_has() {
  local program minor
  case $1 in
    kubernetes)
      hash "${kubernetes_servers[@]}" && minor=$(minor_version_of kubelet) && ((minor >= 34)) || return
      for program in "${kubernetes_servers[@]}"; do
        [[ $(minor_version_of "$program") == "$minor" ]] || return
      done
      ;;
    kubectl) [[ $(kubectl version --client) =~ Version:\ v1\.(3[4-9]|[4-9][0-9])\. ]] ;;
    helm) [[ $(helm version --short) =~ ^v(3\.(1[6-9]|[2-9][0-9])|4)\. ]] ;;
    runc) [[ $(runc --version) =~ ^runc\ version\ 1\.[2-9] ]] ;;
    qemu) [[ $(qemu-system-x86_64 --version) =~ version\ [1-9][0-9]\. ]] ;;
    containerd)
      hash "${containerd_programs[@]}" && [[ $(containerd --version) =~ \ v?"$containerd_version". ]]
      ;;
  esac 2>/dev/null
}

conda_client() { type -P micromamba || type -P mamba || type -P conda; }

# Where a package from conda-forge is kept.
conda_prefix() {
  [[ $1 != kube* ]] || set -- "$1-$kubernetes_version"
  echo "$cache/tools/$1"
}

check_package() {
  [[ -e $(conda_prefix "$1")/complete ]] || conda_client >/dev/null || path_has "$1" ||
    die "found no usable $1. Install micromamba, mamba or conda, and it is fetched from" \
      "conda-forge; or put these on the PATH: ${kubernetes_servers[*]} and kubectl" \
      "(${kubernetes_version%.*} or newer), helm (3.16 or newer) and runc (1.2 or newer)"
}

check_tools() {
  local package
  hash ip jq openssl flock dpkg-deb apt-get 2>/dev/null ||
    die "the rig needs Debian with a few packages; install them with: manifests/setup cluster"
  for package in kubernetes kubectl helm runc; do check_package "$package"; done
}

# usage: fetch_once FOLDER COMMAND...
fetch_once() {
  local folder=$1
  shift
  mkdir -p "$cache/tools"
  {
    flock 9
    [[ ! -e $folder/complete ]] || return 0
    say "fetching ${folder##*/} into $cache/tools"
    rm -rf "$folder"
    "$@" >&2
    : >"$folder/complete"
  } 9>"$folder.lock"
}

# usage: unpack_debian FOLDER SUITE PACKAGE...
# A private apt state checks the signatures, and leaves the system's own lists alone.
unpack_debian() {
  local folder=$1 suite=$2 apt=$1/apt mirror file
  shift 2
  # shellcheck disable=SC2016 # apt expands these fields
  mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
    awk -v own="$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" '$1 == own && !n++ { print $2 }')
  [[ $mirror ]] || die "the apt sources name no Debian mirror"
  mkdir -p "$apt/lists/partial"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
    >"$apt/sources.list"
  local options=(-qq -o Dir::Etc::sourcelist="$apt/sources.list" -o Dir::Etc::sourceparts=-
    -o Dir::State::lists="$apt/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$apt"
    -o Acquire::Languages=none -o APT::Sandbox::User=root)
  apt-get "${options[@]}" update --error-on=any
  if [[ $1 == linux-image-amd64 ]]; then # it only names the current kernel's package
    set -- "$(apt-cache "${options[@]:1}" depends "$1" | awk '/Depends/ { print $2 }')"
  fi
  (cd "$apt" && apt-get "${options[@]}" download "$@")
  for file in "$apt"/*.deb; do dpkg-deb -x "$file" "$folder"; done
  rm -rf "$apt"
}

# usage: link_programs TARGET FOLDER PROGRAM...   An empty FOLDER stands for the PATH.
link_programs() {
  local program
  for program in "${@:3}"; do
    ln -s "$(PATH=${2:-$PATH} type -P "$program")" "$1/$program"
  done
}

# usage: link_conda TARGET PACKAGE "SPEC..." PROGRAM...
link_conda() {
  local prefix specs bin=
  if ! path_has "$2"; then
    prefix=$(conda_prefix "$2") bin=$prefix/bin
    read -ra specs <<<"$3"
    fetch_once "$prefix" "$(conda_client)" create -qy -p "$prefix" --override-channels \
      -c conda-forge "${specs[@]}"
  fi
  link_programs "$1" "$bin" "${@:4}"
}

link_helm() { link_conda "$1" helm kubernetes-helm helm; }

run_helm() (
  check_package helm
  # The trap would see a callee's local variable of the same name, so none has this one.
  helm_links=$(mktemp -d)
  trap 'rm -rf "$helm_links"' EXIT
  link_helm "$helm_links"
  "$helm_links/helm" "$@"
)

# Debian 12's containerd has no usable NRI. Those of the next two releases run on its C library.
link_containerd() {
  local suite=trixie folder=$cache/tools/containerd-$containerd_version bin=
  [[ $containerd_version == 1.7 ]] || suite=forky
  if ! path_has containerd; then
    fetch_once "$folder" unpack_debian "$folder" "$suite" containerd
    bin=$folder/usr/bin
  fi
  link_programs "$1" "$bin" "${containerd_programs[@]}"
  say "using $("$1/containerd" --version)"
}

# Fills a folder with links to all the programs that this kind of rig runs.
link_tools() {
  local base=$cache/tools/base
  link_conda "$1" kubernetes "$(echo kubernetes-{server,node}=$kubernetes_version)" \
    "${kubernetes_servers[@]}"
  say "using $("$1/kubelet" --version)"
  link_conda "$1" kubectl "kubernetes-client=$kubernetes_version" kubectl
  link_helm "$1"
  fetch_once "$base" unpack_debian "$base" trixie \
    etcd-server busybox-static containernetworking-plugins
  link_programs "$1" "$base/usr/bin" etcd busybox
  [[ $kind != none ]] || return 0
  link_programs "$1" "$base/usr/lib/cni" ptp host-local loopback
  link_conda "$1" runc runc runc # Debian's newer builds need a newer C library
  link_containerd "$1"
}
