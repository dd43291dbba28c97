#include "tests/test_node/fake_api.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "absl/strings/str_split.h"
#include "driver/base/status.h"
#include "proto/resource_claim.pb.h"

namespace dra_cpu::testing {
namespace {

std::pair<std::string, std::string> SplitQuery(const std::string& url) {
  return absl::StrSplit(url, absl::MaxSplits('?', 1));
}

// Whether the object at `path` is in `collection`, across namespaces, and passes its selector.
bool IsIn(const std::string& collection, const std::string& query, const std::string& path,
          const Json& object) {
  if (std::filesystem::path(path).parent_path().filename() !=
      std::filesystem::path(collection).filename()) {
    return false;
  }
  return query.find("spec.driver") == std::string::npos ||
         TextAt(object, "spec", "driver") == "dra.cpu";
}

}  // namespace

absl::StatusOr<Json> FakeApi::Send(const api::Call& call) {
  constexpr std::array kVerbs = {"GET ", "POST ", "PUT ", "DELETE ", "PATCH "};
  std::unique_lock lock(mutex_);
  calls_.push_back(kVerbs.at(static_cast<size_t>(call.method)) + call.path);
  if (!forbidden_.empty() && calls_.back().starts_with(forbidden_)) {
    return absl::PermissionDeniedError("forbidden");
  }
  changed_.wait(lock, [&] { return !hanging_; });
  RETURN_IF_ERROR(outage_);
  const auto [path, query] = SplitQuery(call.path);
  if (call.method == api::Method::kGet) return Read(path, query);
  RETURN_IF_ERROR(std::exchange(next_write_error_, absl::OkStatus()));
  return Write(call, path, query);
}

// Only for a claim, and only with the fields that the driver knows.
absl::StatusOr<std::string> FakeApi::GetProtobuf(const std::string& path) {
  ASSIGN_OR_RETURN(const Json object, Get(path));
  k8s::ClaimEnvelope envelope;
  envelope.mutable_claim()->mutable_metadata()->set_uid(TextAt(object, "metadata", "uid"));
  k8s::ResourceClaimStatus& status = *envelope.mutable_claim()->mutable_status();
  const auto copy_key = [](const Json& from, auto& to) {
    to.set_driver(TextAt(from, "driver"));
    to.set_pool(TextAt(from, "pool"));
    to.set_device(TextAt(from, "device"));
    to.set_share_id(TextAt(from, "shareID"));
  };
  for (const Json& result : At(object, "status", "allocation", "devices", "results")) {
    copy_key(result, *status.mutable_allocation()->mutable_devices()->add_results());
  }
  for (const Json& entry : At(object, "status", "devices")) {
    k8s::DeviceStatus& device = *status.add_devices();
    copy_key(entry, device);
    device.mutable_data()->set_text(Dump(At(entry, "data")));
  }
  return std::string(api::kProtobufMagic) + envelope.SerializeAsString();
}

absl::Status FakeApi::PutProtobuf(const std::string& path, std::string body) {
  k8s::ClaimEnvelope envelope;
  if (!envelope.ParseFromString(body.substr(api::kProtobufMagic.size())))
    return Invalid("not a claim");
  Json object = Object(std::filesystem::path(path).parent_path());
  Json& entries = object["status"]["devices"] = Json::array();
  for (const k8s::DeviceStatus& device : envelope.claim().status().devices()) {
    Json entry = {{"driver", device.driver()},
                  {"pool", device.pool()},
                  {"device", device.device()},
                  {"data", Json::parse(device.data().text())}};
    if (!device.share_id().empty()) entry["shareID"] = device.share_id();
    entries.push_back(std::move(entry));
  }
  return Send({api::Method::kPut, path, std::move(object)}).status();
}

absl::StatusOr<Json> FakeApi::Read(const std::string& path, const std::string& query) const {
  if (objects_.contains(path)) return objects_.at(path);
  if (!path.ends_with("/resourceslices") && !path.ends_with("/resourceclaims") &&
      !path.ends_with("/pods") && !path.ends_with("/events")) {
    return absl::NotFoundError(path + " not found");
  }
  Json list = {{"metadata", {{"resourceVersion", std::to_string(events_.size())}}},
               {"items", Json::array()}};
  for (const auto& [at, object] : objects_) {
    if (IsIn(path, query, at, object)) list["items"].push_back(object);
  }
  return list;
}

absl::StatusOr<Json> FakeApi::Write(const api::Call& call, std::string path,
                                    const std::string& query) {
  Json object = call.body;
  if (path.starts_with(kSlicesPath) && !object.is_null()) RETURN_IF_ERROR(ApplyGates(object));
  if (call.method == api::Method::kPost) {
    if (query == "dryRun=All") return object;
    const std::string name = TextAt(object, "metadata", "name");
    path += "/" + (name.empty() ? absl::StrFormat("generated-%06d", events_.size()) : name);
    if (objects_.contains(path)) return absl::AbortedError(path + " already exists");
    object["metadata"]["name"] = std::filesystem::path(path).filename();
    return Store(path, std::move(object));
  }
  if (path.ends_with("/status")) path = std::filesystem::path(path).parent_path();
  if (!objects_.contains(path)) return absl::NotFoundError(path + " not found");
  if (call.method == api::Method::kDelete) {
    object = objects_.at(path);
    object["metadata"]["deletionTimestamp"] = deletion_time_;
    Remove(path);
    return object;
  }
  if (call.method == api::Method::kPatch) {
    object = objects_.at(path);
    object.merge_patch(call.body);
    last_patch_ = call.body;
  }
  const bool unconditional = path.find("/events/") != std::string::npos;
  if (!unconditional && At(object, "metadata", "resourceVersion") !=
                            At(objects_.at(path), "metadata", "resourceVersion")) {
    return absl::AbortedError(path + " has been modified");
  }
  return Store(path, std::move(object));
}

Json FakeApi::LastPatch() const {
  const std::lock_guard lock(mutex_);
  return last_patch_;
}

absl::Status FakeApi::ApplyGates(Json& slice) const {
  for (Json& device : slice["spec"]["devices"]) {
    for (const Json& attribute : At(device, "attributes")) {
      if (attribute.contains("strings") && !gates_.list_attributes) {
        return absl::InvalidArgumentError("exactly one value must be specified");
      }
    }
    if (gates_.consumable_capacity || !device.contains("capacity")) continue;
    device.erase("allowMultipleAllocations");
    for (Json& capacity : device["capacity"]) capacity.erase("requestPolicy");
  }
  return absl::OkStatus();
}

Json FakeApi::Store(const std::string& path, Json object) {
  const std::string version = std::to_string(events_.size() + 1);
  Json& metadata = object["metadata"];
  metadata["resourceVersion"] = version;
  if (!metadata.contains("uid")) metadata["uid"] = "uid-" + version;
  events_.push_back({path, objects_.contains(path) ? "MODIFIED" : "ADDED", object});
  changed_.notify_all();
  return objects_[path] = std::move(object);
}

void FakeApi::Remove(const std::string& path) {
  Json object = objects_.at(path);
  object["metadata"]["resourceVersion"] = std::to_string(events_.size() + 1);
  events_.push_back({path, "DELETED", std::move(object)});
  objects_.erase(path);
  changed_.notify_all();
}

absl::Status FakeApi::Watch(const std::string& path, const std::string& resource_version,
                            const EventHandler& handler, std::stop_token stop) {
  const auto [collection, query] = SplitQuery(path);
  size_t next = std::stoul(resource_version);
  std::unique_lock lock(mutex_);
  ++watches_begun_;
  const int restarts = restarts_;
  const auto broken = [&] { return !outage_.ok() || restarts_ != restarts; };
  while (changed_.wait(lock, stop, [&] { return broken() || next < events_.size(); })) {
    if (restarts_ != restarts) return restart_ending_;
    if (broken()) return absl::UnavailableError("connection reset");
    const Event event = events_[next++];
    if (muted_ || !IsIn(collection, query, event.path, event.object)) continue;
    lock.unlock();
    handler(event.type, event.object);
    lock.lock();
  }
  return absl::OkStatus();
}

void FakeApi::Put(const std::string& path, Json object) {
  const std::lock_guard lock(mutex_);
  Store(path, std::move(object));
}

void FakeApi::Erase(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (objects_.contains(path)) Remove(path);
}

Json FakeApi::Object(const std::string& path) const {
  const std::lock_guard lock(mutex_);
  return objects_.contains(path) ? objects_.at(path) : Json();
}

std::vector<Json> FakeApi::Objects(const std::string& collection) const {
  const std::lock_guard lock(mutex_);
  std::vector<Json> found;
  for (const auto& [path, object] : objects_) {
    if (IsIn(collection, "", path, object)) found.push_back(object);
  }
  return found;
}

void FakeApi::SetGates(Gates gates, absl::Status ending) {
  const std::lock_guard lock(mutex_);
  gates_ = gates;
  ++restarts_;
  restart_ending_ = std::move(ending);
  changed_.notify_all();
}

int FakeApi::watches_begun() const {
  const std::lock_guard lock(mutex_);
  return watches_begun_;
}

void FakeApi::FailAll(const absl::Status& error) {
  const std::lock_guard lock(mutex_);
  outage_ = error;
  changed_.notify_all();
}

void FakeApi::FailNextWrite(const absl::Status& error) {
  const std::lock_guard lock(mutex_);
  next_write_error_ = error;
}

void FakeApi::Forbid(std::string prefix) {
  const std::lock_guard lock(mutex_);
  forbidden_ = std::move(prefix);
}

void FakeApi::SetDeletionTime(std::string timestamp) {
  const std::lock_guard lock(mutex_);
  deletion_time_ = std::move(timestamp);
}

void FakeApi::Hang(bool hang) {
  const std::lock_guard lock(mutex_);
  hanging_ = hang;
  changed_.notify_all();
}

void FakeApi::MuteWatches(bool mute) {
  const std::lock_guard lock(mutex_);
  muted_ = mute;
}

int FakeApi::Count(std::string_view prefix) const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(std::ranges::count_if(
      calls_, [&](const std::string& call) { return call.starts_with(prefix); }));
}

}  // namespace dra_cpu::testing
