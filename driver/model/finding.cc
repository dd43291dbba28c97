#include "driver/model/finding.h"

#include <map>

namespace dra_cpu::model {

std::string_view NameOf(Reason reason) {
  using enum Reason;
  static const std::map<Reason, std::string_view> names = {
      {kNotPinned, "CPUsNotPinned"},
      {kNotExclusive, "CPUsNotExclusive"},
      {kUnavailable, "CPUsUnavailable"},
      {kMemoryUnavailable, "CPUMemoryUnavailable"},
      {kLimitThrottles, "CPULimitThrottles"},
      {kRequestBelowClaim, "CPURequestBelowClaim"},
      {kThreadsNotPlaced, "CPUThreadsNotPlaced"},
      {kDisturbed, "CPUsDisturbed"},
      {kWereShared, "CPUsWereShared"},
      {kRefused, "CPUsRefused"},
      {kPinnedLate, "CPUsPinnedLate"},
      {kDoubleBooked, "CPUsDoubleBooked"},
      {kCapacityNotSet, "CPUCapacityNotSet"},
      {kParametersIgnored, "CPUParametersIgnored"},
      {kTakenFromPool, "CPUsTakenFromPool"},
      {kNotAligned, "CPUsNotAligned"},
      {kNotSpread, "CPUsNotSpread"},
      {kMoved, "CPUsMoved"}};
  return names.contains(reason) ? names.at(reason) : "";
}

void AddForEachUser(Finding finding, const Claim& claim, const Pods& pods, Findings& findings) {
  std::vector<ObjectRef> users = claim.pods;
  for (const auto& [uid, pod] : pods) {
    if (!claim.automatic() && !pod->finished && pod->Names(claim) &&
        std::ranges::count(users, uid, &ObjectRef::uid) == 0) {
      users.push_back(pod->ref);
    }
  }
  if (users.empty()) users.emplace_back();
  for (ObjectRef& user : users) {
    finding.pod = std::move(user);
    findings.push_back(finding);
  }
}

}  // namespace dra_cpu::model
