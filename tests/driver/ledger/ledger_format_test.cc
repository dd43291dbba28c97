#include "driver/ledger/format.h"

#include "tests/support/checks.h"
#include "tests/support/temp_dir.h"

namespace dra_cpu::testing {
namespace {

// Every later release must open this file as it is.
std::string VersionOneSample() {
  return ReadText(DRA_CPU_SOURCE_DIR "/tests/driver/ledger/ledger-v1.json");
}

TEST_CASE("A ledger of version 1 opens whole") {
  using allocator::Level;
  const model::Ledger ledger = Must(ledger::DecodeLedger(VersionOneSample()));
  REQUIRE(ledger.size() == 2);
  const model::Claim expected{
      .ref = {"radio", "du-cpus-x7k2p", "0b0e5f5e-6d1c-4b0a-9d58-3c1f6a7e2b11"},
      .pod_claim_name = "cpus",
      .pods = {{"radio", "du", "5a1d0c52-83f4-4e57-b1c6-0f2d9e4a7c33"}},
      .grants = {{.request = "fast/local",
                  .pool = "node-1",
                  .share_id = "9f0c2a64-1b7e-4d35-8a90-6e5b4c3d2f10",
                  .holding = {.group = {Level::kNuma, 1}, .cpus = {4, 5}, .movable = false},
                  .options = {.sharing = model::Sharing::kAlways, .local_memory = true},
                  .token = "3f9a0c1d5e7b42868d10a2c4e6f80b13"},
                 {.request = "bulk",
                  .pool = "node-1",
                  .share_id = "c4d8e2f6-0a1b-4c3d-9e5f-7a8b9c0d1e2f",
                  .holding = {.cpus = {8, 9, 10}, .preferred = {8, 9, 10, 11}},
                  .token = "a71c93e5b2d04f68c0e1f3a5b7d92468"}},
      .generation = 3};
  CHECK(*ledger.begin()->second == expected);

  const model::Claim& adopted = *ledger.rbegin()->second;
  CHECK(adopted.adopted);
  CHECK(adopted.grants.at(0).holding.group == allocator::GroupId{Level::kSocket, 1});
  CHECK(adopted.grants.at(0).options.sharing == model::Sharing::kNever);
}

TEST_CASE("One encoder writes each ledger as it is, not as the last one was") {
  ledger::LedgerEncoder encoder;
  model::Ledger ledger = Must(ledger::DecodeLedger(VersionOneSample()));
  CHECK(encoder.Encode(ledger) == VersionOneSample());

  model::Claim moved = *ledger.begin()->second;
  moved.grants[1].holding.cpus = {1, 2, 3};
  ledger = {{moved.ref.uid, std::make_shared<const model::Claim>(moved)}};
  const model::Ledger decoded = Must(ledger::DecodeLedger(encoder.Encode(ledger)));
  REQUIRE(decoded.size() == 1);
  CHECK(*decoded.begin()->second == moved);
  CHECK(Must(ledger::DecodeLedger(encoder.Encode({}))).empty());
}

TEST_CASE("Every truncation and every changed byte is noticed") {
  const std::string sample = VersionOneSample();
  REQUIRE(sample.size() > 1000);
  for (size_t i = 0; i < sample.size(); ++i) {
    std::string changed = sample;
    changed[i] ^= 1;
    CAPTURE(i);
    REQUIRE(absl::IsDataLoss(ledger::DecodeLedger(sample.substr(0, i)).status()));
    REQUIRE(absl::IsDataLoss(ledger::DecodeLedger(changed).status()));
  }
}

TEST_CASE("What a grant asked for is stored, and understood when read") {
  model::Claim claim = *Must(ledger::DecodeLedger(VersionOneSample())).begin()->second;
  model::Grant& grant = claim.grants[0];
  grant.holding.cores = allocator::Cores::kWhole;
  grant.holding.spread = allocator::Spread::kNuma;
  grant.holding.isolation = GENERATE(allocator::Isolation::kPrefer, allocator::Isolation::kRequire);
  grant.holding.cache = allocator::Cache::kWhole;
  grant.holding.core_type = allocator::CoreType::kEfficiency;
  grant.holding.divided = {{Cpus("0-3"), 3}, {Cpus("4-7"), 1}};
  grant.options.one_thread = true;
  grant.memory.bytes = {1'000'000'001, 0, int64_t{8} << 30};
  grant.movable_when_idle = true;
  CHECK(Must(ledger::DecodeClaim(ledger::EncodeClaim(claim))) == claim);
}

}  // namespace
}  // namespace dra_cpu::testing
