// The one way to say that something is wrong, or worth knowing.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "driver/model/pod.h"

namespace dra_cpu::model {

enum class Reason {
  // The node's status has these for as long as they last.
  kNotPinned,
  kPinnedLate,
  kNotExclusive,
  kUnavailable,
  kMemoryUnavailable,
  kLimitThrottles,
  kRequestBelowClaim,
  kNotTuned,
  kThreadsNotPlaced,
  kDisturbed,
  kAffinityInherited,
  kNodeFault,
  kStatusNotWritten,
  // These happen once, and are only Events.
  kRefused,
  kDoubleBooked,
  kCapacityNotSet,
  kParametersIgnored,
  kTakenFromPool,
  kNotAligned,
  kNotSpread,
  kMoved,
  kWereShared,
};

// These can come of a pod's own load, so they leave its pinning in no doubt.
inline constexpr std::array kReasonsOfOwnLoad = {Reason::kThreadsNotPlaced, Reason::kDisturbed};

// Which views show a finding. Each that names a pod is also an Event on it.
enum class Severity {
  kNormal,
  kAdvice,   // For the pod's author alone.
  kWarning,  // Also in its claims' statuses, in `status` and in `doctor`.
  kError,    // A claim's CPUs are not exclusive. `doctor` fails, and the metrics count it.
};

// An Event's annotations, for readers that want the two halves of its message.
inline constexpr char kCauseAnnotation[] = "dra.cpu/cause";
inline constexpr char kFixAnnotation[] = "dra.cpu/fix";

// As Events spell it, such as "CPUsNotPinned". Empty for a reason that is about no pod.
std::string_view NameOf(Reason reason);

struct Finding {
  Reason reason = Reason::kNodeFault;
  Severity severity = Severity::kWarning;
  ObjectRef pod;                    // Empty if it is about no pod.
  std::vector<std::string> claims;  // UIDs.
  std::string cause;
  std::string fix;  // Empty if nothing is to be done, or another party's error says what is.

  std::string Message() const { return fix.empty() ? cause : cause + "; " + fix; }

  // The message, for a reader who is not looking at the pod. Only an error needs its name.
  std::string ToString() const {
    return severity == Severity::kError ? "pod " + pod.ToString() + ": " + Message() : Message();
  }

  friend bool operator==(const Finding&, const Finding&) = default;
};

using Findings = std::vector<Finding>;

// Adds a finding about `claim` once for each pod that uses it, or once if none does.
void AddForEachUser(Finding finding, const Claim& claim, const Pods& pods, Findings& findings);

}  // namespace dra_cpu::model
