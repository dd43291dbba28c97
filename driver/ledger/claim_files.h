// What the runtime is handed for a claim: its CDI spec, and a metadata file for each request.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cdi/spec.h"
#include "driver/config/paths.h"
#include "driver/model/claim.h"
#include "driver/model/pod.h"
#include "topology/machine.h"

namespace dra_cpu::ledger {

inline constexpr char kCdiKind[] = "dra.cpu/cpus";

// dra-driver-cpu's kind, and the start of its device names. The kubelet remembers the CDI ids of a
// prepared claim, so an adopted one keeps them.
inline constexpr char kAdoptedCdiKind[] = "dra.k8s.io/cpu";
inline constexpr char kAdoptedDevicePrefix[] = "claim-";

// dra-driver-cpu mounts each request's metadata file through a second spec, whose file is named
// "<this prefix><claim UID>_<request>.json". The kubelet remembers that CDI id too.
inline constexpr char kAdoptedMetadataSpecPrefix[] = "dra.cpu_metadata_";

// The same for the life of the claim, whatever moves.
std::string CdiDeviceId(const model::Claim& claim, const model::Grant& grant);

// The launcher and, for a ResourceClaim, the metadata file of the grant's request.
std::vector<cdi::Mount> MountsOf(const Paths& paths, const model::Claim& claim,
                                 const model::Grant& grant);

// Whether a container that uses the claim has a read-only volume where one of those mounts goes.
bool AreMountsBlocked(const model::Claim& claim, const model::Pods& pods);

std::filesystem::path SpecPath(const Paths& paths, const model::Claim& claim);
cdi::Spec MakeSpec(const Paths& paths, const Machine& machine, const model::Claim& claim);

// Each spec carries its claim's ledger entry, from which a lost ledger is rebuilt.
std::optional<model::Claim> ClaimInSpec(const cdi::Spec& spec);

// The files of KEP-5304, by path.
std::map<std::filesystem::path, std::string> MakeMetadata(const Paths& paths,
                                                          const Machine& machine,
                                                          const model::Claim& claim);
std::filesystem::path MetadataPath(const Paths& paths, const model::Claim& claim,
                                   const model::Grant& grant);

// The folder in which dra-driver-cpu keeps a claim's metadata files.
std::filesystem::path AdoptedMetadataDir(const Paths& paths, const model::Claim& claim);

// Stand-ins for an adopted claim's metadata files and their specs, by path, for when
// dra-driver-cpu's own are gone, as its specs are after a reboot.
absl::StatusOr<std::map<std::filesystem::path, std::string>> MakeAdoptedMetadata(
    const Paths& paths, const Machine& machine, const model::Claim& claim);

}  // namespace dra_cpu::ledger
