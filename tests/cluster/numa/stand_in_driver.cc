#include "tests/cluster/numa/stand_in_driver.h"

#include "absl/strings/ascii.h"
#include "absl/strings/substitute.h"
#include "tests/cluster/harness/wait.h"
#include "tests/support/checks.h"

namespace dra_cpu::e2e {
namespace {

constexpr char kSocket[] = "/var/lib/kubelet/plugins_registry/stand-in.sock";
constexpr char kLog[] = "/run/rig-log/stand-in-driver.log";

// $0 is the driver, and $1 the node.
constexpr char kObjects[] = R"(
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: $0}
spec:
  selectors: [{cel: {expression: "device.driver == '$0'"}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: $0}
spec:
  driver: $0
  nodeName: $1
  pool: {name: $1, generation: 1, resourceSliceCount: 1}
  devices:
  - name: nic-41
    allowMultipleAllocations: true
    attributes:
      resource.kubernetes.io/pciBusID: {string: "0000:41:00.0"}
      resource.kubernetes.io/numaNode: {int: 1}
  - name: nic-81
    allowMultipleAllocations: true
    attributes:
      resource.kubernetes.io/pciBusID: {string: "0000:81:00.0"}
)";

RunOptions ObjectsAsInput() { return {.input = absl::Substitute(kObjects, kNicDriver, kNodeName)}; }

}  // namespace

StandInDriver::StandInDriver() {
  const std::string program = rig_.CopyToNode(DRA_CPU_STAND_IN_DRIVER);
  pid_ = rig_.Shell(
      absl::Substitute(": >$3; $0 $1 $2 >>$3 2>&1 & echo $$!", program, kNicDriver, kSocket, kLog));
  absl::StripAsciiWhitespace(&pid_);
  Await("the kubelet to register the stand-in driver",
        [&] { return rig_.TryShell(absl::Substitute("grep -qx registered $0", kLog)).ok(); });
  rig_.Kubectl({"apply", "--filename=-"}, ObjectsAsInput());
}

StandInDriver::~StandInDriver() {
  try {
    rig_.Kubectl({"delete", "--filename=-"}, ObjectsAsInput());
    rig_.Shell(absl::Substitute("rm $0; kill $1", kSocket, pid_));
  } catch (const std::exception& error) {
    FAIL_CHECK("removing the stand-in driver: " << error.what());
  }
}

}  // namespace dra_cpu::e2e
