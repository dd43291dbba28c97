#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "driver/api/client.h"

namespace dra_cpu::testing {

inline constexpr char kSlicesPath[] = "/apis/resource.k8s.io/v1/resourceslices";

// An API server in memory, for faults and for feature gates that the real one cannot switch. It
// keeps objects by URL path, with versions, conflicts and watches. Safe from any thread.
class FakeApi : public api::Client {
 public:
  struct Gates {
    bool consumable_capacity = true;
    bool list_attributes = false;
  };

  absl::StatusOr<Json> Send(const api::Call& call) override;
  absl::StatusOr<std::string> GetProtobuf(const std::string& path) override;
  absl::Status PutProtobuf(const std::string& path, std::string body) override;
  absl::Status Watch(const std::string& path, const std::string& resource_version,
                     const EventHandler& handler, std::stop_token stop) override;
  void Shutdown() override {}

  // What other parties do. Put() gives an object without a UID a new one.
  void Put(const std::string& path, Json object);
  void Erase(const std::string& path);
  Json Object(const std::string& path) const;
  std::vector<Json> Objects(const std::string& collection) const;

  // Also ends the open watches with `ending`, as the restart would.
  void SetGates(Gates gates, absl::Status ending = absl::UnavailableError("connection reset"));
  int watches_begun() const;

  Json LastPatch() const;                       // Its body.
  void SetDeletionTime(std::string timestamp);  // What a deleted object shows from now on.

  // Every call and watch fails with `error`, until it is set to OK.
  void FailAll(const absl::Status& error);
  void FailNextWrite(const absl::Status& error);
  void Forbid(std::string prefix);  // Of calls, as for Count().
  void Hang(bool hang);
  void MuteWatches(bool mute);

  // How many calls so far start like "PUT /apis/resource.k8s.io/v1/resourceslices".
  int Count(std::string_view prefix) const;

 private:
  struct Event {
    std::string path;
    std::string type;
    Json object;
  };

  absl::StatusOr<Json> Read(const std::string& path, const std::string& query) const;
  absl::StatusOr<Json> Write(const api::Call& call, std::string path, const std::string& query);
  absl::Status ApplyGates(Json& slice) const;
  Json Store(const std::string& path, Json object);
  void Remove(const std::string& path);

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::string, Json> objects_;
  std::deque<Event> events_;  // A resourceVersion counts these.
  std::vector<std::string> calls_;
  Gates gates_;
  int restarts_ = 0;
  absl::Status restart_ending_;
  int watches_begun_ = 0;
  absl::Status outage_;
  absl::Status next_write_error_;
  std::string forbidden_;
  std::string deletion_time_;
  Json last_patch_;
  bool hanging_ = false;
  bool muted_ = false;
};

}  // namespace dra_cpu::testing
