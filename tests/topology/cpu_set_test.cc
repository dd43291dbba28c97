#include "topology/cpu_set.h"

#include <algorithm>
#include <random>
#include <set>

#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

using Catch::Contains;

TEST_CASE("Cpulists are read as people and kernels write them") {
  CHECK(Cpus("0-3,8") == CpuSet{0, 1, 2, 3, 8});
  CHECK(Cpus(" 8 ,\t0 - 3, 2\r\n").ToString() == "0-3,8");
  CHECK(Cpus(std::string_view("0-1\n\0", 5)) == CpuSet{0, 1});
  CHECK(Cpus("63,64,127-128,7679").ToString() == "63-64,127-128,7679");
  CHECK(Cpus("0-1048575").size() == 1048576);
  CHECK(Cpus(" \n").empty());
}

TEST_CASE("A bad cpulist is refused with its fault") {
  const auto [text, fault] = GENERATE(table<std::string, std::string>({
      {"3-1", "runs backwards"},
      {"0,,1", "missing"},
      {"0,", "missing"},
      {"-1", "missing"},
      {"1-2-3", "\"2-3\" is not an id"},
      {"0 1", "is not an id"},
      {"+1", "is not an id"},
      {"0x3", "is not an id"},
      {"1048576", "highest id allowed, 1048575"},
      {"0-4000000000", "highest id allowed"},
      {"99999999999999999999999", "highest id allowed"},
  }));
  CHECK_THAT(ErrorOf(CpuSet::Parse(text)), Contains(text) && Contains(fault) && Contains("0-3,8"));
}

TEST_CASE("An error shows neither all of a long text nor its control characters") {
  const std::string error = ErrorOf(CpuSet::Parse("\x1b" + std::string(100000, 'x')));
  CHECK(error.size() < 300);
  CHECK(error.find('\x1b') == std::string::npos);
}

TEST_CASE("Masks have CPU 0 in the lowest bit and the machine's width") {
  CHECK(Cpus("1,3-5").ToMask(16) == "0x003A");
  CHECK(Cpus("0").ToMask(6) == "0x01");
  CHECK(Cpus("64").ToMask(4) == "0x10000000000000000");
  CHECK(CpuSet().ToMask(0) == "0x0");
  CHECK(Must(CpuSet::ParseMask("0x3A")) == Cpus("1,3-5"));
  CHECK(Must(CpuSet::ParseMask("00,00000001,8000000f\n")) == Cpus("0-3,31-32"));
  for (const char* bad : {"", "0x", "0xG", ",1", "1,,1", "-1", "f f"}) {
    CHECK_THAT(ErrorOf(CpuSet::ParseMask(bad)), Contains("invalid CPU mask"));
  }
  CHECK_THAT(ErrorOf(CpuSet::ParseMask(std::string(300000, 'f'))), Contains("limit"));
}

TEST_CASE("An empty range and ids outside the set are harmless") {
  CpuSet cpus = CpuSet::Range(0, -1);
  cpus.Remove(900);
  CHECK(cpus.empty());
  CHECK_FALSE(cpus.Contains(-1));
  CHECK(cpus.begin() == cpus.end());
}

TEST_CASE("Set operations agree with std::set") {
  static_assert(std::ranges::forward_range<CpuSet>);
  std::mt19937 random(1);
  const auto draw = [&](std::set<int>& model) {
    const unsigned limit = 2U << (random() % 12);
    CpuSet set;
    for (unsigned n = random() % 30; n > 0; --n) {
      const int id = static_cast<int>(random() % limit);
      set.Add(id);
      model.insert(id);
    }
    return set;
  };
  for (int round = 0; round < 500; ++round) {
    std::set<int> a_ids;
    std::set<int> b_ids;
    const CpuSet a = draw(a_ids);
    const CpuSet b = draw(b_ids);
    CpuSet common;
    CpuSet only_a = a;
    CpuSet either = a;
    for (const int id : b_ids) {
      if (a_ids.contains(id)) common.Add(id);
      only_a.Remove(id);
      either.Add(id);
    }
    REQUIRE(std::ranges::equal(a, a_ids));
    REQUIRE(a.size() == std::ssize(a_ids));
    REQUIRE((a & b) == common);
    REQUIRE((a - b) == only_a);
    REQUIRE((a | b) == either);
    REQUIRE(a.CountCommon(b) == common.size());
    REQUIRE(a.Intersects(b) == !common.empty());
    REQUIRE(a.Contains(b) == std::ranges::includes(a_ids, b_ids));
    REQUIRE(Cpus(a.ToString()) == a);
    REQUIRE(Must(CpuSet::ParseMask(a.ToMask(round))) == a);
    if (a_ids.empty()) continue;
    REQUIRE(a.front() == *a_ids.begin());
    REQUIRE(a.back() == *a_ids.rbegin());
  }
}

}  // namespace
}  // namespace dra_cpu::testing
