#include "driver/base/worker.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

namespace dra_cpu {

std::jthread StartThread(const char* name, std::function<void(const std::stop_token&)> body) {
  return std::jthread([name, body = std::move(body)](const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), name);
    body(stop);
  });
}

Worker::Worker(const char* name, const Clock& clock)
    : clock_(clock), thread_(StartThread(name, std::bind_front(&Worker::Run, this))) {}

void Worker::Post(const std::string& key, Duration delay, Work work) {
  const MutexLock lock(mutex_);
  Schedule(key, clock_.Now() + delay).work = std::move(work);
  posted_.Notify();
}

size_t Worker::waiting() const {
  const MutexLock lock(mutex_);
  return by_key_.size();
}

void Worker::Run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (const Time due = NextDue(); due > clock_.Now()) {
      clock_.Await(posted_, [&] { return NextDue() < due; }, stop, due);
      continue;
    }
    std::string key;
    Work work;
    {
      const MutexLock lock(mutex_);
      key = by_time_.extract(by_time_.begin()).value().second;
      work = std::move(by_key_.extract(key).mapped().work);
    }
    const Time again = work();
    if (again == kNever) continue;
    const MutexLock lock(mutex_);
    Waiting& next = Schedule(key, again);
    if (!next.work) next.work = std::move(work);  // What was posted meanwhile is newer.
  }
}

Worker::Waiting& Worker::Schedule(const std::string& key, Time due) {
  Waiting& waiting = by_key_[key];
  by_time_.erase({waiting.due, key});
  waiting.due = std::min(waiting.due, due);
  by_time_.emplace(waiting.due, key);
  return waiting;
}

Time Worker::NextDue() const {
  const MutexLock lock(mutex_);
  return by_time_.empty() ? kNever : by_time_.begin()->first;
}

}  // namespace dra_cpu
