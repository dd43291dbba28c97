#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/api/client.h"
#include "driver/config/paths.h"
#include "tests/fake_runtime/fake_runtime.h"
#include "tests/support/machines.h"
#include "tests/support/temp_dir.h"
#include "tests/test_node/fake_kubelet.h"

namespace dra_cpu::testing {

inline constexpr Shape k256Cpus = {2, 4, 2, 8, 2};
inline constexpr Shape k768Cpus = {2, 4, 3, 16, 2};
inline constexpr Shape k7680Cpus = {20, 4, 3, 16, 2};

// The built dra-cpu as a process of its own, against the real API server that KUBECONFIG names. The
// machine is a sysfs tree, and the kubelet and the runtime are fakes on real sockets.
class BenchNode {
 public:
  explicit BenchNode(const Shape& shape);
  ~BenchNode();

  // Starts the daemon, and does not wait for it.
  void Spawn();
  void AwaitReady();
  void AwaitQuiet() const;  // Until it makes no more API requests.
  void Stop();

  // Creates a claim in the API server, allocated on `device`.
  model::ObjectRef Allocate(const std::string& device, int cpus);
  void Prepare(const model::ObjectRef& claim);
  void Unprepare(const model::ObjectRef& claim);
  FakeContainer HolderOf(const model::ObjectRef& claim) const;
  void RunPlainContainers(int count);

  // A number from the daemon's /proc/PID/status, such as "VmRSS" (in KiB) or "Threads".
  int64_t Status(const std::string& field) const;
  double ResidentMib() const { return static_cast<double>(Status("VmRSS")) / 1024; }
  int64_t ReadCalls() const;  // Of any file, pipe or device, since it began.
  double CpuMilliseconds() const;
  int ApiRequests() const;

  const TempDir dir;
  const Paths paths;
  const std::string name;
  const std::unique_ptr<api::Client> api;
  FakeRuntime runtime;

 private:
  std::string Page(const std::string& path) const;

  pid_t pid_ = 0;
  int claim_count_ = 0;
  std::optional<FakeKubelet> kubelet_;
};

template <typename Work>
double Milliseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

double Percentile(std::vector<double> samples, int percent);
inline double Median(std::vector<double> samples) { return Percentile(std::move(samples), 50); }

// Prints a row of the Markdown table.
void Row(const std::string& measure, const std::string& result, const std::string& target);

}  // namespace dra_cpu::testing
