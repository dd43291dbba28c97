#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "driver/base/json.h"

namespace dra_cpu::api {

enum class Method { kGet, kPost, kPut, kDelete, kPatch };  // A patch is a strategic merge.

struct Call {
  Method method = Method::kGet;
  std::string path;  // With its query. Pass every name in it through Escape().
  Json body;         // Null for none.
};

inline constexpr char kJsonType[] = "application/json";
inline constexpr char kProtobufType[] = "application/vnd.kubernetes.protobuf";
inline constexpr std::string_view kProtobufMagic{"k8s\0", 4};  // Starts each such body.

// The API server, for those who only look. Its errors are those of Client.
class Reader {
 public:
  virtual ~Reader() = default;

  // The object or the list at `path`, which may have a query.
  virtual absl::StatusOr<Json> Get(std::string path) = 0;
};

// The API server. Safe to share between threads; one call never waits for another.
//
// Errors carry the server's message, and these codes: InvalidArgument (400, 422), Unauthenticated
// (401), PermissionDenied (403), NotFound (404), Aborted (409), OutOfRange (410),
// ResourceExhausted (429), and Unavailable (5xx, or no usable reply).
class Client : public Reader {
 public:
  using EventHandler = std::function<void(std::string_view type, const Json& object)>;

  // One request, bounded in time. It is repeated once where that is safe and needs no wait: on a
  // kept-alive connection that turned out closed, and after a 401 with fresh credentials.
  virtual absl::StatusOr<Json> Send(const Call& call) = 0;

  // The same in protobuf, the only encoding in which opaque JSON keeps its exact bytes: it reads
  // the object at `path`, or replaces it with `body`.
  virtual absl::StatusOr<std::string> GetProtobuf(const std::string& path) = 0;
  virtual absl::Status PutProtobuf(const std::string& path, std::string body) = 0;

  // One watch of the collection at `path` (which may have a query) from `resource_version`. Calls
  // `handler` for ADDED, MODIFIED, DELETED and BOOKMARK; an ERROR event becomes the result.
  // Returns OK when the server ends the stream, or on a stop.
  virtual absl::Status Watch(const std::string& path, const std::string& resource_version,
                             const EventHandler& handler, std::stop_token stop) = 0;

  // Fails the calls in progress and all later ones, so that shutting down never waits for a server.
  virtual void Shutdown() = 0;

  absl::StatusOr<Json> Get(std::string path) final { return Send({.path = std::move(path)}); }
};

// Percent-encodes a path segment or a query value.
std::string Escape(std::string_view text);

// The wait that the server asked for along with this error, if any.
std::optional<std::chrono::seconds> RetryAfter(const absl::Status& error);

}  // namespace dra_cpu::api
