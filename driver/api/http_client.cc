#include "driver/api/http_client.h"

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "absl/strings/ascii.h"
#include "driver/api/channel.h"
#include "driver/api/credentials.h"
#include "driver/api/query.h"
#include "driver/api/refusal.h"
#include "driver/base/mutex.h"
#include "driver/base/status.h"

namespace dra_cpu::api {
namespace {

constexpr size_t kMaxIdleChannels = 4;
constexpr size_t kMaxReplyBytes = size_t{64} << 20;
constexpr size_t kMaxEventBytes = size_t{8} << 20;

// Spread out, so that nodes which started together do not renew their watches together.
std::chrono::seconds WatchLifetime() {
  std::random_device random;
  return std::chrono::seconds(std::uniform_int_distribution(300, 600)(random));
}

absl::Status DeliverEvent(std::string_view line, const Client::EventHandler& handler) {
  if (std::ranges::all_of(line, absl::ascii_isspace)) return absl::OkStatus();
  const absl::StatusOr<Json> event = ParseAndPruneJson(line);
  if (!event.ok()) return absl::UnavailableError("a watch event is " + Message(event.status()));
  const std::string type = TextAt(*event, "type");
  const Json& object = At(*event, "object");
  if (type == "ERROR") {
    return Refusal(static_cast<int>(IntegerAt(object, "code").value_or(500)), Dump(object));
  }
  const bool known =
      type == "ADDED" || type == "MODIFIED" || type == "DELETED" || type == "BOOKMARK";
  if (!known || !object.is_object()) {
    return absl::UnavailableError("a watch event lacks a known type or an object");
  }
  handler(type, object);
  return absl::OkStatus();
}

class HttpClient final : public Client {
 public:
  HttpClient(ServerAccess settings, const ConnectOptions& options)
      : settings_(std::move(settings)),
        timeout_(options.timeout),
        observe_(options.observe),
        credentials_(settings_, *options.clock) {}

  absl::Status CheckCredentials() { return credentials_.Current(shutdown_.get_token()).status(); }

  absl::StatusOr<Json> Send(const Call& call) override {
    static constexpr std::array kMethodNames = {"GET", "POST", "PUT", "DELETE", "PATCH"};
    const bool patch = call.method == Method::kPatch;
    ASSIGN_OR_RETURN(
        const HttpReply reply,
        Request({.method = kMethodNames.at(static_cast<size_t>(call.method)),
                 .path = call.path,
                 .body = call.body.is_null() ? "" : Dump(call.body),
                 .body_type = patch ? "application/strategic-merge-patch+json" : kJsonType}));
    if (reply.status == 204) return absl::StatusOr<Json>(absl::in_place);
    absl::StatusOr<Json> body = ParseAndPruneJson(reply.body);
    return body.ok() ? std::move(body)
                     : Unreachable("the reply is unusable: " + Message(body.status()));
  }

  absl::StatusOr<std::string> GetProtobuf(const std::string& path) override {
    ASSIGN_OR_RETURN(HttpReply reply,
                     Request({.method = "GET", .path = path, .reply_type = kProtobufType}));
    return std::move(reply.body);
  }

  absl::Status PutProtobuf(const std::string& path, std::string body) override {
    return Request({"PUT", path, std::move(body), kProtobufType}).status();
  }

  absl::Status Watch(const std::string& path, const std::string& resource_version,
                     const EventHandler& handler, std::stop_token stop) override {
    std::stop_source either;
    const std::stop_callback on_stop(stop, [&] { either.request_stop(); });
    const std::stop_callback on_shutdown(shutdown_.get_token(), [&] { either.request_stop(); });

    const std::chrono::seconds lifetime = WatchLifetime();
    absl::Status event_error;
    const HttpRequest request = {
        .method = "GET",
        .path = absl::StrFormat("%s&watch=true&allowWatchBookmarks=true&timeoutSeconds=%d",
                                WithParameter(path, "resourceVersion", resource_version),
                                lifetime.count()),
        .head_timeout = timeout_,
        .total_timeout = lifetime + 2 * timeout_,
        .max_bytes = kMaxEventBytes,
        .on_line = [&](std::string_view line) {
          event_error = DeliverEvent(line, handler);
          return event_error.ok() && !either.stop_requested();
        }};
    HttpReply reply;
    const absl::Status status = Perform(request, reply, either.get_token());
    if (stop.stop_requested() && reply.status == 0) return absl::OkStatus();
    if (observe_) observe_(reply.status);
    if (stop.stop_requested()) return absl::OkStatus();
    RETURN_IF_ERROR(event_error);
    RETURN_IF_ERROR(status);
    return DeliverEvent(reply.body, handler);  // The last line may lack its line break.
  }

  void Shutdown() override {
    shutdown_.request_stop();
    CloseIdleChannels();
  }

 private:
  absl::StatusOr<HttpReply> Request(HttpRequest request) {
    request.head_timeout = timeout_;
    request.total_timeout = 2 * timeout_;
    request.max_bytes = kMaxReplyBytes;
    HttpReply reply;
    const absl::Status status = Perform(request, reply, shutdown_.get_token());
    if (observe_) observe_(reply.status);
    RETURN_IF_ERROR(status);
    return reply;
  }

  absl::Status Perform(const HttpRequest& request, HttpReply& reply, const std::stop_token& stop) {
    if (!std::ranges::all_of(request.path, absl::ascii_isgraph)) {
      return absl::InternalError("a request's path was not escaped");
    }
    ASSIGN_OR_RETURN(const Identity identity, CurrentIdentity(stop));
    RETURN_IF_ERROR(Exchange(request, identity, reply, stop));
    if (reply.status == 401) {
      credentials_.Invalidate(identity);
      ASSIGN_OR_RETURN(const Identity renewed, CurrentIdentity(stop));
      if (renewed != identity) RETURN_IF_ERROR(Exchange(request, renewed, reply, stop));
    }
    if (reply.status / 100 == 2) return absl::OkStatus();
    return Refusal(reply.status, reply.body, reply.retry_after);
  }

  absl::StatusOr<Identity> CurrentIdentity(const std::stop_token& stop) {
    if (stop.stop_requested()) return Unreachable("shutting down");
    absl::StatusOr<Identity> identity = credentials_.Current(stop);
    if (!identity.ok()) return absl::UnauthenticatedError(identity.status().message());
    return identity;
  }

  absl::Status Exchange(const HttpRequest& request, const Identity& identity, HttpReply& reply,
                        const std::stop_token& stop) {
    // A watch leaves the warm connections to the calls that someone is waiting for.
    const bool pooled = !request.on_line;
    std::unique_ptr<Channel> channel = pooled ? TakeIdleChannel(identity) : nullptr;
    const auto attempt = [&] {
      reply = {};
      return channel->Exchange(request, identity.token, reply, stop);
    };
    absl::Status status = channel ? attempt() : absl::OkStatus();

    // The server may close an idle connection just as we use it. It may also have acted on the
    // request, so a POST is not sent again.
    if (!channel ||
        (absl::IsAborted(status) && request.method != "POST" && !stop.stop_requested())) {
      channel = std::make_unique<Channel>(settings_, identity.tls);
      status = attempt();
    }
    if (stop.stop_requested()) return Unreachable("shutting down");
    if (!status.ok()) {
      if (reply.status == 0) CloseIdleChannels();  // They lead to the same server.
      return Unreachable(Message(status));
    }
    if (pooled) KeepIdle(std::move(channel));
    return absl::OkStatus();
  }

  std::unique_ptr<Channel> TakeIdleChannel(const Identity& identity) {
    const MutexLock lock(mutex_);
    while (!idle_.empty()) {
      std::unique_ptr<Channel> channel = std::move(idle_.back());
      idle_.pop_back();
      if (channel->CanServe(identity)) return channel;
    }
    return nullptr;
  }

  void KeepIdle(std::unique_ptr<Channel> channel) {
    const MutexLock lock(mutex_);
    if (idle_.size() < kMaxIdleChannels) idle_.push_back(std::move(channel));
  }

  void CloseIdleChannels() {
    const MutexLock lock(mutex_);
    idle_.clear();
  }

  absl::Status Unreachable(std::string_view problem) const {
    return absl::UnavailableError(
        absl::StrFormat("API server %s: %s", settings_.endpoint.ToString(), problem));
  }

  const ServerAccess settings_;
  const std::chrono::milliseconds timeout_;
  const std::function<void(int)> observe_;
  Credentials credentials_;
  std::stop_source shutdown_;
  Mutex mutex_;
  std::vector<std::unique_ptr<Channel>> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<Client>> MakeHttpClient(ServerAccess settings,
                                                       const ConnectOptions& options) {
  auto client = std::make_unique<HttpClient>(std::move(settings), options);
  RETURN_IF_ERROR(client->CheckCredentials());
  return client;
}

}  // namespace dra_cpu::api
