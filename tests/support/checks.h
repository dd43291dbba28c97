// Assertions and printers that all tests share. Include this instead of Catch2's own header.
#pragma once

#include <catch2/catch.hpp>
#include <chrono>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "topology/cpu_set.h"

namespace dra_cpu::testing {

// Fails the test with the error's text unless `status` is OK.
inline void Must(const absl::Status& status) {
  if (!status.ok()) FAIL(status.ToString());
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

// The text of an error. Fails the test if there is none.
inline std::string ErrorOf(const absl::Status& status) {
  REQUIRE_FALSE(status.ok());
  return std::string(status.message());
}

template <typename T>
std::string ErrorOf(const absl::StatusOr<T>& result) {
  return ErrorOf(result.status());
}

inline CpuSet Cpus(std::string_view cpulist) { return Must(CpuSet::Parse(cpulist)); }

// Polls for what another thread or process brings about. The limit only bounds a failing test.
template <typename Condition>
bool Eventually(const Condition& condition,
                std::chrono::milliseconds limit = std::chrono::seconds(30),
                std::chrono::milliseconds interval = std::chrono::milliseconds(5)) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(interval);
  }
  return true;
}

}  // namespace dra_cpu::testing

template <>
struct Catch::StringMaker<dra_cpu::CpuSet> {
  static std::string convert(const dra_cpu::CpuSet& cpus) { return "{" + cpus.ToString() + "}"; }
};
