#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "driver/enforce/threads/placement.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

using threads::Group;

// Each change as "THREAD GROUP AFFINITY", and then the CPUs that have a worker.
std::string Placed(const std::vector<threads::Thread>& threads, bool by_name = false,
                   const char* shared = "0-1", const CpuSet& taken = {}) {
  constexpr std::array kGroups = {"own", "pinned", "helpers", "narrowed"};
  const threads::Placement placement = Place(threads, {Cpus("4-5"), Cpus(shared)}, by_name, taken);
  std::vector<std::string> parts;
  parts.reserve(placement.changes.size() + 1);
  for (const threads::Change& change : placement.changes) {
    parts.push_back(absl::StrFormat("%d %s %s", change.thread->id,
                                    kGroups.at(static_cast<size_t>(change.group)),
                                    change.spread ? "spread"
                                    : change.cpus ? change.cpus->ToString()
                                                  : "same"));
  }
  parts.push_back("busy " + placement.busy.ToString());
  return absl::StrJoin(parts, ", ");
}

TEST_CASE("Helpers leave the CPUs that have a worker, and keep what they chose besides") {
  CHECK(Placed({{1, Group::kOwn, Cpus("0-1,4-5")},
                {2, Group::kOwn, Cpus("4")},
                {3, Group::kOwn, Cpus("0-1")},
                {4, Group::kOwn, Cpus("1,4")}}) ==
        "1 narrowed spread, 3 helpers same, 4 helpers 1, busy 4");
  CHECK(Placed({{1, Group::kNarrowed, Cpus("0-1,5")},
                {2, Group::kOwn, Cpus("4")},
                {3, Group::kHelpers, Cpus("0-1")}}) == "busy 4");
}

TEST_CASE("Threads keep off the worker of another container with the same claim") {
  CHECK(Placed({{1, Group::kOwn, Cpus("0-1,4-5"), true}, {2, Group::kOwn, Cpus("0-1,4-5"), true}},
               true, "0-1", Cpus("4")) == "1 pinned 5, 2 narrowed spread, busy 5");
  CHECK(Placed({{1, Group::kOwn, Cpus("0-1,4-5")}}, false, "0-1", Cpus("4")) ==
        "1 narrowed spread, busy ");
}

TEST_CASE("A program that pins nothing keeps every CPU") {
  CHECK(Placed({{1, Group::kOwn, Cpus("0-1,4-5")}}) == "1 helpers same, busy ");
}

TEST_CASE("A helper that pins itself leaves the cap, and a worker that ends gives its CPU back") {
  CHECK(Placed({{1, Group::kNarrowed, Cpus("5")}}) == "1 own same, busy 5");
  CHECK(Placed({{1, Group::kNarrowed, Cpus("0-1")},
                {2, Group::kHelpers, Cpus("0-1")},
                {3, Group::kNarrowed, Cpus("1")}}) == "1 narrowed spread, 3 helpers same, busy ");
}

TEST_CASE("Named threads get a CPU each while there are any, and their children are helpers") {
  const CpuSet all = Cpus("0-1,4-5");
  CHECK(Placed(
            {{1, Group::kOwn, all, true}, {2, Group::kOwn, all, true}, {3, Group::kOwn, all, true}},
            true) == "1 pinned 4, 2 pinned 5, 3 narrowed spread, busy 4-5");
  CHECK(Placed({{1, Group::kNarrowed, Cpus("0-1,4"), true},
                {2, Group::kPinned, Cpus("5"), true},
                {3, Group::kPinned, Cpus("5"), true},
                {4, Group::kPinned, Cpus("5")}},
               true) == "1 pinned 4, 3 narrowed spread, 4 narrowed spread, busy 4-5");
  INFO("where every CPU has a worker, the others run on all");
  CHECK(Placed({{1, Group::kPinned, Cpus("4"), true},
                {2, Group::kPinned, Cpus("5"), true},
                {3, Group::kOwn, Cpus("4-5")}},
               true, "") == "3 helpers same, busy 4-5");
}

}  // namespace
}  // namespace dra_cpu::testing
