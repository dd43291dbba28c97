// What the runtime is handed for a claim: its CDI spec, and a metadata file for each request.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "cdi/spec.h"
#include "driver/config/paths.h"
#include "driver/state/ledger.h"
#include "topology/machine.h"

namespace dra_cpu::state {

inline constexpr char kCdiKind[] = "dra.cpu/cpus";

// dra-driver-cpu's kind, and the start of its device names. The kubelet remembers the CDI ids of a
// prepared claim, so an adopted one keeps them.
inline constexpr char kAdoptedCdiKind[] = "dra.k8s.io/cpu";
inline constexpr char kAdoptedDevicePrefix[] = "claim-";

// The same for the life of the claim, whatever moves.
std::string CdiDeviceId(const Claim& claim, const Grant& grant);

std::filesystem::path SpecPath(const Paths& paths, const Claim& claim);
cdi::Spec MakeSpec(const Paths& paths, const Machine& machine, const Claim& claim);

// Each spec carries its claim's ledger entry, from which a lost ledger is rebuilt.
std::optional<Claim> ClaimInSpec(const cdi::Spec& spec);

// The files of KEP-5304, by path.
std::map<std::filesystem::path, std::string> MakeMetadata(const Paths& paths,
                                                          const Machine& machine,
                                                          const Claim& claim);
std::filesystem::path MetadataPath(const Paths& paths, const Claim& claim, const Grant& grant);

}  // namespace dra_cpu::state
