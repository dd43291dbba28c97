#pragma once

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

#include "absl/status/statusor.h"

namespace dra_cpu::e2e {

// Long enough for the emulated node on a busy machine. It only bounds a failing test.
inline constexpr std::chrono::seconds kPatience{120};

// Polls `read` until it gives `wanted`, and returns what it gave last, so that a failure shows it:
//   CHECK(Settled(pool, [&] { return cluster.CpusOf("plain"); }) == pool);
template <typename Value, typename Read>
Value Settled(const Value& wanted, const Read& read, std::chrono::seconds limit = kPatience) {
  using std::chrono::milliseconds;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  // Most reads start kubectl, which takes 0.1 s of CPU time, so a long wait reads less often.
  for (milliseconds pause(200);; pause = std::min(pause * 5 / 4, milliseconds(1000))) {
    Value value = read();
    if (value == wanted || std::chrono::steady_clock::now() > deadline) return value;
    std::this_thread::sleep_for(pause);
  }
}

// Polls until `condition` holds. Throws if it never does.
template <typename Condition>
void Await(const std::string& what, const Condition& condition,
           std::chrono::seconds limit = kPatience) {
  if (!Settled(true, condition, limit)) throw std::runtime_error("timed out waiting for " + what);
}

template <typename T>
T OrThrow(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

}  // namespace dra_cpu::e2e
