# Certificates, etcd and the Kubernetes control plane, with real RBAC and Node authorisation.
# shellcheck shell=bash disable=SC2154

# The API server listens on the address of its own Service, so pods reach it with no kube-proxy.
readonly api_ip=10.96.0.1 host_ip=10.200.0.1 node_name=test-node

new_certificate() {
  local file=$state/$1 subject=$2
  shift 2
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 30 \
    -subj "$subject" -keyout "$file.key" -out "$file.crt" "$@" 2>>"$logs/openssl.log"
}

# Writes NAME.key, NAME.crt and a kubeconfig NAME.conf that holds them.
identity() {
  new_certificate "$@" -CA "$state/ca.crt" -CAkey "$state/ca.key" -addext basicConstraints=CA:FALSE
  cat >"$state/$1.conf" <<END
apiVersion: v1
kind: Config
current-context: rig
contexts: [{name: rig, context: {cluster: rig, user: rig}}]
clusters:
- name: rig
  cluster:
    server: https://$api_ip
    certificate-authority-data: $(base64 -w0 "$state/ca.crt")
users:
- name: rig
  user:
    client-certificate-data: $(base64 -w0 "$state/$1.crt")
    client-key-data: $(base64 -w0 "$state/$1.key")
END
}

write_identities() {
  new_certificate ca /CN=rig-ca
  openssl ecparam -name prime256v1 -genkey -noout -out "$state/tokens.key"
  identity admin /O=system:masters/CN=admin
  identity controller /CN=system:kube-controller-manager
  identity scheduler /CN=system:kube-scheduler
  identity kubelet "/O=system:nodes/CN=system:node:$node_name"
  identity server /CN=kube-apiserver \
    -addext "subjectAltName=IP:$api_ip,IP:$host_ip,IP:127.0.0.1,DNS:kubernetes.default.svc"
}

# From 1.36 the driver needs none, so the rig is then a cluster with default settings.
default_gates() {
  if ((minor_version >= 36)); then
    echo AllAlpha=false
  else
    echo DRAConsumableCapacity=true,ResourceHealthStatus=true,MutatingAdmissionPolicy=true
  fi
}

start_control_plane() {
  local beta_api=true common=(--feature-gates "$gates" --leader-elect=false --secure-port 0)
  # With its gate off, the server would store mutating policies and never apply them.
  [[ $gates != *MutatingAdmissionPolicy=false* ]] && ((minor_version < 36)) || beta_api=false
  supervise etcd --data-dir "$state/etcd" --unsafe-no-fsync --log-level warn
  supervise kube-apiserver --feature-gates "$gates" --etcd-servers http://127.0.0.1:2379 \
    --advertise-address "$host_ip" --secure-port 443 --service-cluster-ip-range "${api_ip%.*}.0/24" \
    --tls-cert-file "$state/server.crt" --tls-private-key-file "$state/server.key" \
    --client-ca-file "$state/ca.crt" --authorization-mode Node,RBAC \
    --enable-admission-plugins NodeRestriction --allow-privileged \
    --runtime-config "admissionregistration.k8s.io/v1beta1=$beta_api" \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$state/tokens.key" \
    --service-account-signing-key-file "$state/tokens.key" \
    --kubelet-client-certificate "$state/admin.crt" --kubelet-client-key "$state/admin.key" \
    --kubelet-preferred-address-types InternalIP
  wait_for kube-apiserver
  supervise kube-scheduler "${common[@]}" --kubeconfig "$state/scheduler.conf"
  # The long grace period keeps a node on a busy host from being taken for dead.
  supervise kube-controller-manager "${common[@]}" --kubeconfig "$state/controller.conf" \
    --use-service-account-credentials --root-ca-file "$state/ca.crt" \
    --service-account-private-key-file "$state/tokens.key" --node-monitor-grace-period 5m \
    --flex-volume-plugin-dir /var/lib/flexvolume # the default is in the host's /usr
}
