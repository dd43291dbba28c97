#include "driver/publish/slices/reconciler.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <limits>

#include "driver/base/names.h"
#include "driver/base/status.h"
#include "driver/publish/slices/external.h"
#include "driver/publish/slices/order.h"
#include "driver/publish/slices/pool.h"

namespace dra_cpu::slices {
namespace {

constexpr size_t kOwnVersionsKept = 64;

std::string SlicesPath() { return std::string(kResourceApi) + "/resourceslices"; }
std::string SlicePath(const std::string& name) { return SlicesPath() + "/" + api::Escape(name); }
std::string NameOf(const Json& slice) { return TextAt(slice, "metadata", "name"); }

Json OwnedBy(const std::string& node_name, const std::string& node_uid) {
  return Json::array({{{"apiVersion", "v1"},
                       {"kind", "Node"},
                       {"name", node_name},
                       {"uid", node_uid},
                       {"controller", true}}});
}

bool AnyDeviceHas(const Json& slice, const char* field) {
  return std::ranges::any_of(At(slice, "spec", "devices"),
                             [&](const Json& device) { return device.contains(field); });
}

}  // namespace

Reconciler::Reconciler(api::Client& client, std::string node_name, bool node_allocatable_mapping)
    : client_(client),
      node_name_(std::move(node_name)),
      node_allocatable_mapping_(node_allocatable_mapping) {}

std::string Reconciler::collection() const {
  return SlicesPath() + "?fieldSelector=" +
         api::Escape(absl::StrFormat("spec.nodeName=%s,spec.driver=%s", node_name_, kDriverName));
}

void Reconciler::Listed(std::vector<Json> slices) {
  stored_.clear();
  own_versions_.clear();
  for (Json& slice : slices) {
    const std::string name = NameOf(slice);
    stored_[name] = std::move(slice);
  }
}

void Reconciler::Watched(std::string_view type, const Json& slice) {
  if (type == "DELETED") {
    const auto stored = stored_.find(NameOf(slice));
    if (stored != stored_.end() &&
        At(stored->second, "metadata", "uid") == At(slice, "metadata", "uid")) {
      stored_.erase(stored);
    }
    return;
  }
  // The news of our own write may arrive after the reply to a later one.
  const auto own_write = [&](const Json& object) {
    return std::ranges::find(own_versions_, TextAt(object, "metadata", "resourceVersion"));
  };
  Json& stored = stored_[NameOf(slice)];
  if (own_write(stored) == own_versions_.end() || own_write(slice) > own_write(stored))
    stored = slice;
}

void Reconciler::ServerMayHaveChanged() {
  echoes_.clear();
  list_attributes_.reset();
}

absl::Status Reconciler::Reconcile(const ledger::Snapshot& snapshot) {
  RETURN_IF_ERROR(ProbeListAttributes(snapshot));
  Devices devices =
      MakeDevices(snapshot, {list_attributes_.value_or(false), node_allocatable_mapping_});
  OrderDevices(snapshot, devices.cpus);
  RETURN_IF_ERROR(CheckCpuListsFit(devices.cpus));
  for (const std::string& note : devices.notes) NoteOnce(note);
  if (absl::Status status = Publish(MakeSlices(std::move(devices), node_name_)); !status.ok()) {
    node_uid_.clear();
    return status;
  }
  return CheckWhatWasKept();
}

// No API says which feature gates are on, so this asks the server to validate a list.
absl::Status Reconciler::ProbeListAttributes(const ledger::Snapshot& snapshot) {
  const auto has_roots = [](const Socket& socket) { return !socket.pcie_roots.empty(); };
  if (list_attributes_ || std::ranges::none_of(snapshot.layout->machine.sockets, has_roots)) {
    return absl::OkStatus();
  }
  Json device = {{"name", "probe"}};
  device["attributes"]["list"]["strings"] = Json::array({"a", "b"});
  Json probe = MakeSlices({.cpus = std::vector<Json>(1, device)}, node_name_).front();
  probe["metadata"] = {{"generateName", "dra-cpu-probe-"}};
  const absl::StatusOr<Json> reply =
      client_.Send({api::Method::kPost, SlicesPath() + "?dryRun=All", std::move(probe)});
  if (!reply.ok() && !absl::IsInvalidArgument(reply.status())) return reply.status();
  list_attributes_ = reply.ok() && At(*reply, "spec", "devices") == Json::array({device});
  return absl::OkStatus();
}

absl::Status Reconciler::Publish(std::vector<Json> wanted) {
  // Slices vanish when their Node is deleted, and one that is created again has a new UID.
  const auto is_missing = [&](const Json& slice) { return !stored_.contains(NameOf(slice)); };
  if (node_uid_.empty() || std::ranges::any_of(wanted, is_missing)) {
    const absl::StatusOr<Json> node = client_.Get("/api/v1/nodes/" + api::Escape(node_name_));
    if (absl::IsNotFound(node.status())) {
      return absl::UnavailableError("there is no Node " + node_name_ + "; check --node-name");
    }
    RETURN_IF_ERROR(node.status());
    node_uid_ = TextAt(*node, "metadata", "uid");
  }

  for (const auto& [name, slice] : stored_) {
    generation_ = std::max(generation_, IntegerAt(slice, "spec", "pool", "generation").value_or(0));
  }
  for (Json& slice : wanted) {
    slice["metadata"]["ownerReferences"] = OwnedBy(node_name_, node_uid_);
    slice["spec"]["pool"]["generation"] = generation_;
  }
  // One write is atomic. Several need a new generation, so that the scheduler never mixes old and
  // new slices. It may start over once the counter is spent, since all of them are rewritten.
  const auto is_stale = [&](const Json& slice) { return !IsCurrent(slice); };
  if (!stored_.empty() && std::ranges::count_if(wanted, is_stale) > 1) {
    generation_ = generation_ % std::numeric_limits<int64_t>::max() + 1;
    for (Json& slice : wanted) slice["spec"]["pool"]["generation"] = generation_;
  }

  RETURN_IF_ERROR(DeleteUnwanted(wanted));
  for (Json& slice : wanted) {
    if (is_stale(slice)) RETURN_IF_ERROR(Write(std::move(slice)));
  }
  return absl::OkStatus();
}

absl::Status Reconciler::DeleteUnwanted(const std::vector<Json>& wanted) {
  for (auto stored = stored_.begin(); stored != stored_.end();) {
    const auto& [name, slice] = *stored;
    // A slice's pool cannot be changed.
    if (TextAt(slice, "spec", "pool", "name") == node_name_ &&
        std::ranges::count(wanted, name, NameOf) > 0) {
      ++stored;
      continue;
    }
    const absl::Status status = client_.Send({api::Method::kDelete, SlicePath(name)}).status();
    if (!absl::IsNotFound(status)) RETURN_IF_ERROR(status);
    spdlog::info("deleted ResourceSlice {}, which is not one of this node's any more", name);
    echoes_.erase(name);
    stored = stored_.erase(stored);
  }
  return absl::OkStatus();
}

absl::Status Reconciler::Write(Json slice) {
  const std::string name = NameOf(slice);
  api::Call call{api::Method::kPost, SlicesPath()};
  if (const auto stored = stored_.find(name); stored != stored_.end()) {
    call = {api::Method::kPut, SlicePath(name)};
    Json metadata = At(stored->second, "metadata");  // Keeps the version, and others' labels.
    metadata.erase("managedFields");
    metadata.update(slice["metadata"]);
    slice["metadata"] = std::move(metadata);
  }
  call.body = std::move(slice);
  ASSIGN_OR_RETURN(Json reply, client_.Send(call));
  if (!At(reply, "metadata").is_object()) {
    return absl::UnavailableError("the reply is no ResourceSlice; check the API server's address");
  }
  spdlog::debug("wrote ResourceSlice {}", name);
  own_versions_.push_back(TextAt(reply, "metadata", "resourceVersion"));
  if (own_versions_.size() > kOwnVersionsKept) own_versions_.pop_front();
  echoes_[name] = {Dump(call.body["spec"]), Dump(At(reply, "spec"))};
  stored_[name] = std::move(reply);
  return absl::OkStatus();
}

bool Reconciler::IsCurrent(const Json& slice) const {
  const auto stored = stored_.find(NameOf(slice));
  if (stored == stored_.end() || At(stored->second, "metadata", "ownerReferences") !=
                                     At(slice, "metadata", "ownerReferences")) {
    return false;
  }
  const std::string spec = Dump(At(slice, "spec"));
  const auto echo = echoes_.find(stored->first);
  const bool sent_before = echo != echoes_.end() && echo->second.sent == spec;
  return Dump(At(stored->second, "spec")) == (sent_before ? echo->second.stored : spec);
}

absl::Status Reconciler::CheckWhatWasKept() {
  const auto kept = [&](const char* field) {
    return std::ranges::any_of(
        stored_, [&](const auto& entry) { return AnyDeviceHas(entry.second, field); });
  };
  if (node_allocatable_mapping_ && !kept("nodeAllocatableResources") &&
      !kept("nodeAllocatableResourceMappings")) {
    NoteOnce(
        "publishNodeAllocatableResourceMapping has no effect: the API server drops the "
        "mapping; turn on the DRANodeAllocatableResources feature gate");
  }
  if (stored_.empty() || kept("allowMultipleAllocations")) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the API server drops consumable capacity, so no claim can be prepared; turn on the "
      "DRAConsumableCapacity feature gate in the API server, the scheduler and the kubelet");
}

void Reconciler::NoteOnce(const std::string& note) {
  if (noted_.insert(note).second) spdlog::info("{}", note);
}

}  // namespace dra_cpu::slices
