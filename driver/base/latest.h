#pragma once

#include <utility>

#include "driver/base/clock.h"
#include "driver/base/mutex.h"

namespace dra_cpu {

// A value that threads share, and can wait on. Readers get copies, so keep it cheap to copy.
template <typename T>
class Latest {
 public:
  explicit Latest(T value = T()) : value_(std::move(value)) {}

  T Get() const {
    const MutexLock lock(mutex_);
    return value_;
  }

  // Returns the value that it replaces.
  T Set(T value) {
    Update([&](T& current) { std::swap(current, value); });
    return value;
  }

  // Calls `change` with the value, as one step. It must not block.
  template <typename Change>
  void Update(const Change& change) {
    const MutexLock lock(mutex_);
    change(value_);
    changed_.Notify();
  }

  // Waits for a value that satisfies `wanted`. Returns false if the deadline or a stop comes first.
  template <typename Predicate>
  bool Await(const Clock& clock, const Predicate& wanted, Time deadline,
             const std::stop_token& stop = {}) const {
    return clock.Await(changed_, [&] { return wanted(Get()); }, stop, deadline);
  }

 private:
  mutable Signal changed_;
  mutable Mutex mutex_;
  T value_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace dra_cpu
