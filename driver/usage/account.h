// Adds up what one claim's CPUs have done, from readings of the kernel's counters. No I/O.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "driver/base/clock.h"
#include "driver/usage/counters.h"
#include "driver/usage/usage.h"

namespace dra_cpu::usage {

// The counters at one moment.
struct Sample {
  Time at;
  int cpus = 0;
  std::optional<CpuTimes> times;  // Summed over those CPUs.

  // By the id of each running holder, unless it is not known who they are.
  std::optional<std::map<std::string, std::optional<double>>> used;
};

// CPU seconds.
struct Spent {
  double used = 0;
  double foreign = 0;
  double idle = 0;
};

class Account {
 public:
  // Adds the time since the last sample, which was of the same CPUs, and returns it.
  Spent Add(const Sample& sample);

  // The next sample is of other CPUs, and only a starting point.
  void Restart() { last_.reset(); }

  // Whether others have had over 5% of its CPUs for a minute, while it had a use for them and
  // almost no time was idle. Each call also marks where a later minute can begin.
  bool CheckDisturbed(int idle_siblings);

  const ClaimUsage& usage() const { return usage_; }

 private:
  struct Mark {
    double elapsed = 0;
    Spent total;
  };

  std::optional<Sample> last_;
  Spent total_;
  ClaimUsage usage_;
  std::deque<Mark> marks_;
};

}  // namespace dra_cpu::usage
