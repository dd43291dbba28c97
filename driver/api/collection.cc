#include "driver/api/collection.h"

#include <chrono>
#include <set>
#include <utility>

#include "driver/api/query.h"
#include "driver/base/backoff.h"
#include "driver/base/status.h"

namespace dra_cpu::api {
namespace {

using namespace std::chrono_literals;

constexpr int kPageSize = 250;
constexpr int kSmallPageSize = 3;  // A parsed pod takes ten times the memory of its text.
constexpr size_t kMaxPages = 4000;
constexpr int kListAttempts = 3;

absl::StatusOr<Listing> ReadPages(Reader& client, const std::string& path, const Follower& reader) {
  const std::string first_page =
      WithParameter(path, "limit", std::to_string(reader.on_page ? kSmallPageSize : kPageSize));
  Listing listing;
  std::set<std::string> tokens;
  std::string token;
  do {
    ASSIGN_OR_RETURN(
        Json page,
        client.Get(token.empty() ? first_page : WithParameter(first_page, "continue", token)));
    // Taking any other reply for an empty list would make the caller forget all it knows.
    if (!page.contains("items") || !(page["items"].is_array() || page["items"].is_null())) {
      return absl::UnavailableError(absl::StrFormat("the reply to %s is not a list", path));
    }
    if (reader.on_page) reader.on_page(std::exchange(page["items"], Json()), token.empty());
    for (Json& item : page["items"]) {
      if (!reader.keep || reader.keep(item)) listing.items.push_back(std::move(item));
    }
    listing.resource_version = TextAt(page, "metadata", "resourceVersion");
    token = TextAt(page, "metadata", "continue");
    if (token.empty()) return listing;
  } while (tokens.insert(token).second && tokens.size() < kMaxPages);
  return absl::UnavailableError(
      absl::StrFormat("the listing of %s repeats itself or has over %d pages", path, kMaxPages));
}

// One watch, which advances `version`. Resets `backoff` if the watch proved the server healthy.
absl::Status WatchFrom(std::string& version, Client& client, const std::string& path,
                       const Follower& follower, Backoff& backoff, const Clock& clock,
                       const std::stop_token& stop) {
  const std::string from = version;
  const auto start = clock.Now();
  const auto handler = [&](std::string_view type, const Json& object) {
    if (std::string seen = TextAt(object, "metadata", "resourceVersion"); !seen.empty()) {
      version = std::move(seen);
    }
    if (type == "BOOKMARK" && follower.on_bookmark) follower.on_bookmark();
    if (type == "BOOKMARK" || (follower.keep && !follower.keep(object))) return;
    if (follower.on_event) follower.on_event(type, object);
  };
  absl::Status status = client.Watch(path, from, handler, stop);
  if (clock.Now() - start >= 1s || (status.ok() && version != from)) {
    backoff.Reset();
  }
  return status;
}

absl::StatusOr<Listing> ReadAll(Reader& client, const std::string& path, const Follower& reader) {
  for (int attempt = 1;; ++attempt) {
    absl::StatusOr<Listing> listing = ReadPages(client, path, reader);
    if (!absl::IsOutOfRange(listing.status()) || attempt == kListAttempts) return listing;
  }
}

}  // namespace

absl::StatusOr<Listing> List(Reader& client, const std::string& path, const Filter& keep) {
  return ReadAll(client, path, {.keep = keep});
}

void Follow(Client& client, const std::string& path, const Follower& follower, const Clock& clock,
            const std::stop_token& stop) {
  Backoff backoff(100ms, 10s);
  std::optional<std::string> version;
  const auto step = [&]() -> absl::Status {
    if (!version) {
      ASSIGN_OR_RETURN(Listing listing, ReadAll(client, path, follower));
      version = listing.resource_version;
      if (follower.on_list) follower.on_list(std::move(listing.items));
    }
    absl::Status status = WatchFrom(*version, client, path, follower, backoff, clock, stop);

    // A server that comes back from an outage may have been restored to an older version. One that
    // is merely busy is spared the listing.
    if (!status.ok() && !absl::IsResourceExhausted(status)) version.reset();
    return absl::IsOutOfRange(status) ? absl::OkStatus() : status;
  };
  while (!stop.stop_requested()) {
    const absl::Status status = step();
    if (!status.ok() && !stop.stop_requested() && follower.on_error) follower.on_error(status);
    if (status.ok() && !stop.stop_requested() && follower.on_renewal) follower.on_renewal();
    clock.Sleep(RetryAfter(status).value_or(0s) + backoff.Next(), stop);
  }
}

}  // namespace dra_cpu::api
