#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <string>

namespace dra_cpu::testing {

// The containers of a FakeRuntime that are sitting out a grace period. Safe from any thread.
class GracefulStops {
 public:
  void Begin(const std::string& id) {
    const std::lock_guard lock(mutex_);
    ids_.insert(id);
  }

  void End(const std::string& id) {
    const std::lock_guard lock(mutex_);
    ids_.erase(id);
    ended_.notify_all();
  }

  void EndAll() {
    const std::lock_guard lock(mutex_);
    ids_.clear();
    ended_.notify_all();
  }

  bool Has(const std::string& id) const {
    const std::lock_guard lock(mutex_);
    return ids_.contains(id);
  }

  // Waits for the stop of `id`, or with none for all. Having to wait counts as a stall. It gives up
  // in the end, so that a test which causes one by mistake fails and does not hang.
  void Stall(const std::string& id = "") {
    std::unique_lock lock(mutex_);
    const auto over = [&] { return id.empty() ? ids_.empty() : !ids_.contains(id); };
    if (!over()) ++stalls_;
    ended_.wait_for(lock, std::chrono::seconds(60), over);
  }

  int stalls() const {
    const std::lock_guard lock(mutex_);
    return stalls_;
  }

 private:
  mutable std::mutex mutex_;
  std::condition_variable ended_;
  std::set<std::string> ids_;
  int stalls_ = 0;
};

}  // namespace dra_cpu::testing
