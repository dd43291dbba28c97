#include "driver/usage/account.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace dra_cpu::usage {
namespace {

bool KnowsUse(const Sample& sample) {
  return sample.used &&
         std::ranges::all_of(*sample.used, [](const auto& one) { return one.second.has_value(); });
}

// What the holders used between two samples. Nothing if one has ended and taken its counter along.
std::optional<double> UsedBetween(const Sample& before, const Sample& now) {
  if (!before.used) return std::nullopt;
  double used = 0;
  for (const auto& [id, seconds] : *now.used) used += *seconds;
  for (const auto& [id, seconds] : *before.used) {
    if (!seconds || !now.used->contains(id)) return std::nullopt;
    used -= *seconds;
  }
  return std::max(used, 0.0);
}

}  // namespace

// Foreign time is what is neither idle nor the holders'. Many kernels charge interrupts and steal
// to the task that was running, so it is at least those.
Spent Account::Add(const Sample& sample) {
  const std::optional<Sample> before = std::exchange(last_, sample);
  const bool knows_use = sample.times && KnowsUse(sample);
  Spent spent;
  if (before && before->times && sample.times && sample.at > before->at) {
    const double elapsed = std::chrono::duration<double>(sample.at - before->at).count();
    const double capacity = elapsed * sample.cpus;
    spent.idle = std::clamp(sample.times->idle - before->times->idle, 0.0, capacity);
    const double busy = capacity - spent.idle;
    if (knows_use) {
      const double taken = sample.times->interrupts - before->times->interrupts +
                           (sample.times->steal - before->times->steal) * busy / capacity;
      const double used = UsedBetween(*before, sample).value_or(busy);
      spent.foreign = std::clamp(std::max(busy - used, taken), 0.0, busy);
      spent.used = busy - spent.foreign;
    }
    usage_.elapsed += elapsed;
  }
  total_ = {total_.used + spent.used, total_.foreign + spent.foreign, total_.idle + spent.idle};
  usage_.idle = sample.times ? std::optional(total_.idle) : std::nullopt;
  usage_.used = knows_use ? std::optional(total_.used) : std::nullopt;
  usage_.foreign = knows_use ? std::optional(total_.foreign) : std::nullopt;
  return spent;
}

bool Account::CheckDisturbed(int idle_siblings) {
  constexpr double kMinute = 59.5;  // Six checks, which can come a little early.
  constexpr double kShare = 0.05;
  marks_.push_back({usage_.elapsed, total_});
  while (marks_.size() > 1 && usage_.elapsed - marks_[1].elapsed >= kMinute) marks_.pop_front();
  if (!usage_.foreign) marks_.erase(marks_.begin(), marks_.end() - 1);
  const Mark& first = marks_.front();
  const double elapsed = usage_.elapsed - first.elapsed;
  if (!last_ || elapsed < kMinute) return false;
  const double share = kShare * elapsed * (last_->cpus - idle_siblings);
  return total_.foreign - first.total.foreign > share && total_.used - first.total.used > share &&
         total_.idle - first.total.idle - elapsed * idle_siblings < share;
}

}  // namespace dra_cpu::usage
