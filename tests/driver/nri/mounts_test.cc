#include "driver/runtime/nri/mounts.h"

#include "tests/support/checks.h"

namespace dra_cpu::nri {
namespace {

void AddMount(Container& container, const std::string& destination, const std::string& source,
              const std::string& option) {
  Mount& mount = *container.add_mounts();
  mount.set_destination(destination);
  mount.set_source(source);
  mount.add_options(option);
}

TEST_CASE("A mount of the driver's is dropped where its mount point cannot be made") {
  const std::string launcher = "/opt/dra-cpu/bin/dra-cpu-exec";
  const std::string metadata = "/var/run/kubernetes.io/cpus.json";
  using Paths = std::vector<std::string>;
  const auto [read_only, writable, dropped] = GENERATE_COPY(table<std::string, std::string, Paths>({
      {"/opt", "/data", {launcher}},
      {"/opt/", "/data", {launcher}},
      {"opt//dra-cpu", "/opt", {launcher}},
      {"/opt", "/opt/dra-cpu", {}},
      {"/opt/dra", "/opt", {}},
      {"/run", "/data", {metadata}},
      {"/var/run/kubernetes.io", "/data", {metadata}},
      {"/var/run/secrets/kubernetes.io/serviceaccount", "/data", {}},
  }));
  CAPTURE(read_only, writable);
  Container container;
  AddMount(container, read_only, "/volumes/a", "ro");
  AddMount(container, writable, "/volumes/b", "rw");
  AddMount(container, "/opt/theirs", "/plugin-of-another/file", "ro");
  AddMount(container, launcher, "/plugin/bin/dra-cpu-exec", "ro");
  AddMount(container, metadata, "/plugin/metadata/cpus.json", "ro");
  CHECK(ImpossibleMounts(container, "/plugin") == dropped);
}

}  // namespace
}  // namespace dra_cpu::nri
