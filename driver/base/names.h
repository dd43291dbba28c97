// Public names that several parts of the driver share.
#pragma once

namespace dra_cpu {

inline constexpr char kDriverName[] = "dra.cpu";
inline constexpr char kQuietClass[] = "quiet.numa.dra.cpu";
inline constexpr char kCpuCapacity[] = "dra.cpu/cpu";
inline constexpr char kResourceApi[] = "/apis/resource.k8s.io/v1";

// Followed by a claim's UID, this variable holds that claim's CPUs.
inline constexpr char kClaimVariablePrefix[] = "DRA_CPUSET_";

// Followed by anything, this variable holds a token that only CDI can have injected.
inline constexpr char kTokenVariablePrefix[] = "DRA_CPU_TOKEN_";

}  // namespace dra_cpu
