#include <numeric>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "driver/prepare/allocation.h"
#include "tests/support/caps.h"
#include "tests/support/checks.h"
#include "tests/test_node/claim_builder.h"

namespace dra_cpu::testing {
namespace {

// A claim of 32 requests as the API server sends it, whose `entries` all apply to every request.
std::string ClaimText(int entries, const Json& entry) {
  std::vector<Result> results(32);
  for (size_t i = 0; i < results.size(); ++i) results[i].request += std::to_string(i);
  Json claim = AllocatedClaim("large", results);
  claim["status"]["allocation"]["devices"]["config"] = std::vector<Json>(entries, entry);
  return Dump(claim);
}

absl::Status ReadClaim(const std::string& text) {
  const absl::StatusOr<Json> claim = ParseAndPruneJson(text);
  return claim.ok() ? prepare::ParseClaim(*claim, kNodeName).status() : claim.status();
}

TEST_CASE("Huge parameters are refused for good, with little memory and time") {
  const auto [entries, range, error] = GENERATE(
      table<int, std::string, std::string>({{64, "0-1048575", "over the limit of 64 KiB"},
                                            {7, "0-1048575", "more than the limit of 16384 CPUs"},
                                            {64, "1", "over the limit of 64 KiB"},
                                            {32, "1", "shares CPUs 1"}}));
  CAPTURE(entries, range);
  const std::string text =
      ClaimText(entries, ConfigEntry({{"cpuset", absl::StrJoin(std::vector(900, range), ",")}}));
  CHECK(HoldsUnderCaps([&text, &expected = error] {
    const absl::Status status = ReadClaim(text);
    return absl::IsInvalidArgument(status) && absl::StrContains(status.message(), expected);
  }));
}

TEST_CASE("Deep parameters fail a claim only if they are this driver's") {
  const std::string driver = GENERATE("dra.cpu", "gpu.example.com");
  const int depth = GENERATE(300, 5000);  // The API server's 10 KiB hold little more.
  Json entry = ConfigEntry({{"cores", "deep"}});
  entry["opaque"]["driver"] = driver;
  const std::string text = absl::StrReplaceAll(
      ClaimText(64, entry), {{R"("deep")", std::string(depth, '[') + std::string(depth, ']')}});
  CAPTURE(driver, depth);
  CHECK(HoldsUnderCaps([&] {
    const absl::Status status = ReadClaim(text);
    if (driver != "dra.cpu") return status.ok();
    return absl::IsInvalidArgument(status) &&
           absl::StrContains(status.message(), "cpuConfig.cores");
  }));
}

TEST_CASE("The largest parameters that a real claim needs are read") {
  Json claim = Json::parse(ClaimText(0, {}));
  for (int request = 0; request < 32; ++request) {
    std::vector<int> cpus(256);  // 8,192 in all, each written out.
    std::iota(cpus.begin(), cpus.end(), request * 256);
    claim["status"]["allocation"]["devices"]["config"].push_back(
        ConfigEntry({{"cpuset", cpus}}, {"cpus" + std::to_string(request)}));
  }
  CHECK(HoldsUnderCaps([&] { return ReadClaim(Dump(claim)).ok(); }));
}

}  // namespace
}  // namespace dra_cpu::testing
