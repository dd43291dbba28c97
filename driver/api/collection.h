// Reading whole collections. Paths may carry a query.
#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/client.h"
#include "driver/base/clock.h"

namespace dra_cpu::api {

struct Listing {
  std::vector<Json> items;
  std::string resource_version;
};

using Filter = std::function<bool(const Json& item)>;

// Reads every page, and starts over if the server expires the listing on the way. With `keep`, the
// other items are dropped as each page arrives.
absl::StatusOr<Listing> List(Reader& client, const std::string& path, const Filter& keep = nullptr);

struct Follower {
  std::function<void(std::vector<Json> items)> on_list;  // Replaces everything known so far.
  Client::EventHandler on_event;                         // ADDED, MODIFIED or DELETED.
  std::function<void(const absl::Status& error)> on_error;
  std::function<void()> on_renewal;   // A watch ended well. The next may reach another server.
  std::function<void()> on_bookmark;  // The watch works, though nothing has changed.
  Filter keep;                        // Optional, for lists and events alike.
  // For large objects. If set, a list comes here a few items at a time, and `on_list` gets none and
  // only marks its end. A list that begins again has another `first` page.
  std::function<void(const Json& items, bool first)> on_page;
};

// Lists and then watches until stopped, through any outage. Backs off with jitter, honours
// Retry-After, and lists again after an outage or when its version has expired.
void Follow(Client& client, const std::string& path, const Follower& follower, const Clock& clock,
            const std::stop_token& stop);

}  // namespace dra_cpu::api
