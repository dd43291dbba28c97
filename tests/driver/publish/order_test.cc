#include "driver/publish/slices/order.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

// While a machine claim holds CPUs 1-2 and a NUMA claim CPU 4. Names are separated by spaces.
std::string Reordered(const std::string& names, Placement placement) {
  const model::Claim claim{
      .grants = {{.holding = {.cpus = Cpus("1-2")}},
                 {.holding = {.group = {allocator::Level::kNuma, 1}, .cpus = Cpus("4")}}}};
  const ledger::Snapshot snapshot{
      .layout = Must(ledger::MakeLayout(MakeMachine(kTwoSockets), {.placement = placement})),
      .ledger = {{"uid", std::make_shared<const model::Claim>(claim)}}};
  std::vector<Json> devices;
  for (const auto name : absl::StrSplit(names, ' '))
    devices.push_back({{"name", std::string(name)}});
  slices::OrderDevices(snapshot, devices);
  return absl::StrJoin(
      devices, " ", [](std::string* out, const Json& device) { *out += TextAt(device, "name"); });
}

TEST_CASE("Devices are ordered within their levels, and the first stays first") {
  const std::string first = GENERATE("cpudevmachine", "budgetanchor");
  const std::string devices =
      first + " cpudevsocket000 cpudevsocket001 cpudevnuma000 cpudevnuma001 cpudevnuma002";
  CHECK(Reordered(devices, Placement::kPack) ==
        first + " cpudevsocket001 cpudevsocket000 cpudevnuma001 cpudevnuma002 cpudevnuma000");
  CHECK(Reordered(devices, Placement::kSpread) ==
        first + " cpudevsocket001 cpudevsocket000 cpudevnuma002 cpudevnuma001 cpudevnuma000");
}

TEST_CASE("Devices of a single level keep their order") {
  const std::string devices = "budgetanchor cpudevnuma000 cpudevnuma001 cpudevnuma002";
  CHECK(Reordered(devices, GENERATE(Placement::kPack, Placement::kSpread)) == devices);
}

}  // namespace
}  // namespace dra_cpu::testing
