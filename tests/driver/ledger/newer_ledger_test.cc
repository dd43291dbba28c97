// A ledger that a later release wrote, met after a rollback.
#include "driver/ledger/format.h"
#include "driver/ledger/transitions.h"
#include "driver/prepare/allocation.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

constexpr char kNewerEnding[] = "],\"journal\":{\"steps\":[1,2]}}\n";

// JSON patches of a claim's entry.
const std::vector<std::string> kNovelties = {
    R"([{"op": "add", "path": "/tuning", "value": {"quiet": [true, null, 1.5]}}])",
    R"([{"op": "add", "path": "/pods/0/owner", "value": "job"}])",
    R"([{"op": "add", "path": "/grants/0/memoryBandwidth", "value": "whole"}])",
    R"([{"op": "add", "path": "/grants/0/shared", "value": "nightly"}])",
    R"([{"op": "add", "path": "/grants/0/isolated", "value": "partly"}])",
    R"([{"op": "add", "path": "/grants/0/preferred", "value": "near:eth0"}])",
    R"([{"op": "add", "path": "/grants/0/device", "value": "cpudevcache003"}])",
    R"([{"op": "add", "path": "/grants/-", "value": {"device": "memory0", "bytes": 4096}}])"};

std::string LedgerWithEntry(const model::Claim& claim, const Json& entry) {
  model::Claim newer = claim;
  newer.newer_entry = Dump(entry);
  ledger::LedgerEncoder encoder;
  encoder.KeepEndingOf(std::string("\n") + kNewerEnding);
  return encoder.Encode({{claim.ref.uid, std::make_shared<const model::Claim>(newer)}});
}

TEST_CASE("What a newer release stored survives, and its CPUs stay held and unmoved") {
  const std::string novelty = GENERATE(from_range(kNovelties));
  CAPTURE(novelty);
  TestNode node;
  REQUIRE(node.Launch("newer", {{"cpudevsocket001", 4}}) == Cpus("12-15"));
  node.Stop();
  const model::Claim claim = *node.StoredLedger().begin()->second;
  const Json entry = Json::parse(ledger::EncodeClaim(claim)).patch(Json::parse(novelty));
  const std::string text = LedgerWithEntry(claim, entry);
  WriteText(node.paths().ledger(), text);
  const auto stored = [&] { return ReadFile(node.paths().ledger(), 1 << 20).value_or(""); };

  Must(node.Start());
  Must(node.Prepare("newer"));
  CHECK(stored() == text);

  node.Allocate(AllocatedClaim("rival", {{"cpudevnuma003", 1}}));
  CHECK_THAT(ErrorOf(node.Prepare("rival")), Catch::Contains("newer-pod holds 12-15"));
  node.Launch("other", {{"cpudevnuma001", 2}});
  CHECK_THAT(stored(), Catch::Contains(Dump(entry)) && Catch::EndsWith(kNewerEnding));
  node.Finish("other");
  CHECK(stored() == text);

  remove(node.paths().ledger());
  CHECK(Eventually([&] { return stored() == text; }));

  // With the daemon down as well, only the CDI specs are left. They hold the claims alone.
  node.Stop();
  remove(node.paths().ledger());
  node.settings.config.reserved_cpus = {12};
  Must(node.Start());
  CHECK_THAT(stored(), Catch::Contains(Dump(entry)));
  CHECK(node.runtime.CpusOf("newer") == Cpus("12-15"));

  node.Finish("newer");
  CHECK(node.StoredLedger().empty());
}

TEST_CASE("A newer release's claim with no CPUs is kept too") {
  const Json entry = {{"uid", "u"}, {"namespace", "n"}, {"name", "c"}, {"hugePages", 2}};
  const std::string text = LedgerWithEntry({.ref = {"n", "c", "u"}}, entry);
  ledger::LedgerEncoder encoder;
  encoder.KeepEndingOf(text);
  CHECK(encoder.Encode(Must(ledger::DecodeLedger(text))) == text);
}

TEST_CASE("A newer release's claim is granted afresh only if it was allocated anew") {
  const ledger::Allocation allocation =
      Must(prepare::ParseClaim(AllocatedClaim("a", {{"cpudevnuma001", 2}}), kNodeName)).allocation;
  model::Claim newer = allocation.claim;
  newer.newer_entry = "{}";
  newer.grants[0].holding.cpus = Cpus("4-7");
  CHECK(ledger::IsPreparedAs(newer, allocation));
  newer.grants[0].share_id = "earlier";
  CHECK_FALSE(ledger::IsPreparedAs(newer, allocation));
}

}  // namespace
}  // namespace dra_cpu::testing
