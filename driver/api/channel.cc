#include "driver/api/channel.h"

#include <fcntl.h>
#include <httplib.h>
#include <netinet/tcp.h>

#include <optional>

#include "absl/strings/str_format.h"
#include "driver/api/bounded_stream.h"
#include "driver/base/mutex.h"
#include "driver/base/unique_fd.h"

namespace dra_cpu::api {
namespace {

constexpr size_t kMaxHeadBytes = size_t{16} << 10;

// httplib matches the status line with std::regex, which takes some 300 bytes of stack a character.
constexpr size_t kMaxHeadLineBytes = size_t{5} << 10;

// Has the kernel notice within 45 s that a quiet server is gone, at no cost to us.
void EnableKeepAlive(int fd) {
  const auto set = [fd](int level, int option, int value) {
    setsockopt(fd, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

httplib::Request ToHttplib(const HttpRequest& request, const Endpoint& endpoint,
                           const std::string& token) {
  httplib::Request result;
  result.method = request.method;
  result.path = endpoint.path_prefix + request.path;
  result.body = request.body;
  result.headers = {
      {"Accept", request.reply_type}, {"Accept-Encoding", "identity"}, {"User-Agent", "dra-cpu"}};
  if (!request.body.empty()) result.headers.emplace("Content-Type", request.body_type);
  if (!token.empty()) result.headers.emplace("Authorization", "Bearer " + token);
  return result;
}

}  // namespace

// httplib connects and speaks HTTP. TLS is the stream's job, because httplib's SSLClient cannot
// share a context, be interrupted in a handshake, or tell one failure from another.
class Channel::Transport final : public httplib::ClientImpl {
 public:
  Transport(const ServerAccess& settings, std::shared_ptr<SSL_CTX> tls)
      : ClientImpl(settings.endpoint.host, settings.endpoint.port),
        settings_(settings),
        tls_(std::move(tls)) {
    set_keep_alive(true);
    set_tcp_nodelay(true);
    set_url_encode(false);
    set_decompress(false);
    set_socket_options([this](socket_t fd) { Adopt(fd); });
  }

  absl::Status Exchange(const HttpRequest& request, const std::string& token, HttpReply& reply) {
    const auto start = std::chrono::steady_clock::now();
    head_deadline_ = start + request.head_timeout;
    set_connection_timeout(request.head_timeout);

    httplib::Request outgoing = ToHttplib(request, settings_.endpoint, token);
    outgoing.response_handler = [&](const httplib::Response& head) {
      reply.status = head.status;
      if (reply.status == 200) stream_->set_deadline(start + request.total_timeout);
      stream_->Allow(request.max_bytes);
      return true;
    };
    outgoing.content_receiver = [&](const char* data, size_t size, uint64_t, uint64_t) {
      reply.body.append(data, size);
      return !request.on_line || reply.status != 200 || DeliverLines(request, reply.body, size);
    };

    httplib::Response response;
    httplib::Error error = httplib::Error::Success;
    if (!send(outgoing, response, error)) return Explain(error, request, reply);
    reply.status = response.status;
    reply.retry_after = response.get_header_value("Retry-After");
    return absl::OkStatus();
  }

  bool CanServe(const Identity& identity) const {
    return tls_ == identity.tls && is_socket_open() != 0 && stream_ && stream_->IsQuiet();
  }

  // May be called from any thread.
  void Interrupt() {
    const MutexLock lock(fd_mutex_);
    interrupted_ = true;
    if (fd_.valid()) shutdown(fd_.get(), SHUT_RDWR);
  }

 private:
  // Sees each new socket before it connects. A descriptor of our own can be shut down without a
  // race against httplib closing its one.
  void Adopt(int fd) {
    EnableKeepAlive(fd);
    stream_.reset();
    const MutexLock lock(fd_mutex_);
    fd_ = UniqueFd(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (interrupted_) shutdown(fd, SHUT_RDWR);
  }

  bool process_socket(const Socket&, std::function<bool(httplib::Stream&)> exchange) override {
    if (!fd_.valid()) return false;
    if (!stream_) stream_.emplace(fd_.get(), tls_.get(), settings_.server_name());
    stream_->set_deadline(head_deadline_);
    stream_->Allow(kMaxHeadBytes, kMaxHeadLineBytes);
    return exchange(*stream_);
  }

  // Takes the complete lines out of `pending`, whose last `added` bytes are new.
  bool DeliverLines(const HttpRequest& request, std::string& pending, size_t added) {
    size_t start = 0;
    for (size_t end = pending.find('\n', pending.size() - added); end != std::string::npos;
         end = pending.find('\n', start)) {
      if (!request.on_line(std::string_view(pending).substr(start, end - start))) return false;
      start = end + 1;
      stream_->Allow(request.max_bytes);
    }
    pending.erase(0, start);
    return true;
  }

  absl::Status Explain(httplib::Error error, const HttpRequest& request,
                       const HttpReply& reply) const {
    if (!stream_) {
      return absl::UnavailableError(
          absl::StrFormat("cannot connect%s; check that it is running, and its address",
                          error == httplib::Error::ConnectionTimeout ? " in time" : ""));
    }
    const bool began = reply.status != 0;
    switch (stream_->failure()) {
      case BoundedStream::Failure::kNone:
        return absl::UnavailableError("the reply is not valid HTTP; check the server's URL");
      case BoundedStream::Failure::kTooLarge:
        return absl::UnavailableError(
            began ? absl::StrFormat("%s: the limit is %d KiB", stream_->problem(),
                                    request.max_bytes >> 10)
                  : absl::StrFormat("%s: headers may take %d KiB, and one of them %d KiB",
                                    stream_->problem(), kMaxHeadBytes >> 10,
                                    kMaxHeadLineBytes >> 10));
      case BoundedStream::Failure::kBroken:
        if (!began) return absl::AbortedError(stream_->problem());
        break;
      case BoundedStream::Failure::kTimedOut:
        break;
    }
    return absl::UnavailableError(stream_->problem());
  }

  const ServerAccess& settings_;
  std::shared_ptr<SSL_CTX> tls_;
  Mutex fd_mutex_;
  UniqueFd fd_;  // Only the exchange's own thread changes it, and does so under the lock.
  bool interrupted_ ABSL_GUARDED_BY(fd_mutex_) = false;
  std::optional<BoundedStream> stream_;
  std::chrono::steady_clock::time_point head_deadline_;
};

Channel::Channel(const ServerAccess& settings, std::shared_ptr<SSL_CTX> tls)
    : transport_(std::make_unique<Transport>(settings, std::move(tls))) {}

Channel::~Channel() = default;

absl::Status Channel::Exchange(const HttpRequest& request, const std::string& token,
                               HttpReply& reply, const std::stop_token& stop) {
  const std::stop_callback interrupt(stop, [this] { transport_->Interrupt(); });
  return transport_->Exchange(request, token, reply);
}

bool Channel::CanServe(const Identity& identity) const { return transport_->CanServe(identity); }

}  // namespace dra_cpu::api
