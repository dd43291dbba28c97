#include "tests/cluster/use_story.h"

namespace dra_cpu::e2e {
namespace {

TEST_CASE("On cgroup v2 too, a load on a claimed CPU shows in the right column") {
  Cluster cluster;
  FindLoadsInTheirColumns(cluster);
}

}  // namespace
}  // namespace dra_cpu::e2e
