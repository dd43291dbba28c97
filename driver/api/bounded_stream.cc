#include "driver/api/bounded_stream.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <poll.h>

#include <algorithm>
#include <system_error>

#include "absl/strings/str_format.h"
#include "driver/api/tls.h"

namespace dra_cpu::api {
namespace {

constexpr size_t kReadSize = 8192;
constexpr char kClosed[] = "the server closed the connection";

}  // namespace

BoundedStream::BoundedStream(int fd, SSL_CTX* tls, const std::string& server_name)
    : fd_(fd), tls_(tls != nullptr ? SSL_new(tls) : nullptr, SSL_free) {
  fcntl(fd_, F_SETFL, O_NONBLOCK);
  if (tls == nullptr) return;
  if (!tls_ || SSL_set_fd(tls_.get(), fd_) != 1) {
    Fail(Failure::kBroken, TakeTlsError());
    return;
  }
  if (!IsIpAddress(server_name)) SSL_set_tlsext_host_name(tls_.get(), server_name.c_str());
  SSL_set_connect_state(tls_.get());  // The first write shakes hands.
}

void BoundedStream::Allow(size_t bytes, std::optional<size_t> max_line) {
  allowance_ = bytes;
  max_line_ = max_line;
  line_length_ = 0;
}

bool BoundedStream::IsQuiet() const {
  pollfd waiting = {.fd = fd_, .events = POLLIN};
  return failure_ == Failure::kNone && consumed_ == incoming_.size() &&
         (!tls_ || SSL_pending(tls_.get()) == 0) && poll(&waiting, 1, 0) == 0;
}

ssize_t BoundedStream::write(const char* data, size_t size) {
  outgoing_.append(data, size);
  return static_cast<ssize_t>(size);
}

ssize_t BoundedStream::read(char* data, size_t size) {
  if (allowance_ == 0) Fail(Failure::kTooLarge, "the reply is too large");
  if (failure_ != Failure::kNone || !Flush()) return -1;
  if (consumed_ == incoming_.size() && !Fill()) return ended_ ? 0 : -1;
  const size_t copied = incoming_.copy(data, std::min(size, allowance_), consumed_);
  consumed_ += copied;
  allowance_ -= copied;
  for (size_t i = 0; max_line_ && i < copied; ++i) {
    line_length_ = data[i] == '\n' ? 0 : line_length_ + 1;
    if (line_length_ > *max_line_) allowance_ = 0;
  }
  return static_cast<ssize_t>(copied);
}

bool BoundedStream::Flush() {
  if (outgoing_.empty()) return true;
  const std::string request = std::exchange(outgoing_, {});
  for (std::string_view rest = request; !rest.empty();) {
    ERR_clear_error();
    const ssize_t sent = tls_ ? SSL_write(tls_.get(), rest.data(), static_cast<int>(rest.size()))
                              : send(fd_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent > 0) {
      rest.remove_prefix(sent);
    } else if (!AwaitRetry(sent, POLLOUT)) {
      return false;
    }
  }
  return Await(POLLIN);
}

bool BoundedStream::Fill() {
  incoming_.resize(kReadSize);
  consumed_ = 0;
  while (std::chrono::steady_clock::now() < deadline_) {
    ERR_clear_error();
    const ssize_t received = tls_ ? SSL_read(tls_.get(), incoming_.data(), kReadSize)
                                  : recv(fd_, incoming_.data(), kReadSize, 0);
    if (received > 0) {
      incoming_.resize(received);
      return true;
    }
    if (!AwaitRetry(received, POLLIN)) return false;
  }
  return Fail(Failure::kTimedOut, "timed out");
}

bool BoundedStream::AwaitRetry(ssize_t result, short plain_event) {
  const int error = errno;
  switch (tls_ ? SSL_get_error(tls_.get(), static_cast<int>(result)) : SSL_ERROR_SYSCALL) {
    case SSL_ERROR_WANT_READ:
      return Await(POLLIN);
    case SSL_ERROR_WANT_WRITE:
      return Await(POLLOUT);
    case SSL_ERROR_ZERO_RETURN:
      ended_ = true;
      return Fail(Failure::kBroken, kClosed);
    case SSL_ERROR_SYSCALL:
      ended_ = !tls_ && result == 0;
      if (ended_ || error == 0) return Fail(Failure::kBroken, kClosed);
      if (!tls_ && (error == EAGAIN || error == EINTR)) return Await(plain_event);
      return Fail(Failure::kBroken, std::generic_category().message(error));
    default:
      return Fail(Failure::kBroken, DescribeTlsFailure());
  }
}

bool BoundedStream::Await(short event) {
  pollfd waiting = {.fd = fd_, .events = event};
  while (true) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline_ - std::chrono::steady_clock::now());
    if (left.count() <= 0) return Fail(Failure::kTimedOut, "timed out");
    if (poll(&waiting, 1, static_cast<int>(left.count())) > 0) return true;
  }
}

bool BoundedStream::Fail(Failure failure, std::string problem) {
  if (failure_ == Failure::kNone) {
    failure_ = failure;
    problem_ = std::move(problem);
  }
  return false;
}

std::string BoundedStream::DescribeTlsFailure() const {
  const int code = ERR_GET_REASON(ERR_peek_error());
  const std::string reason = TakeTlsError();
  if (code == SSL_R_UNEXPECTED_EOF_WHILE_READING) return kClosed;
  if (code == SSL_R_WRONG_VERSION_NUMBER) return "it does not speak TLS; check the server's URL";
  if (code != SSL_R_CERTIFICATE_VERIFY_FAILED) return "TLS failed: " + reason;

  const long verdict = SSL_get_verify_result(tls_.get());
  const char* fix = "check the certificate authority";
  if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH) {
    fix = "use a name that it lists, or set tls-server-name";
  } else if (verdict == X509_V_ERR_CERT_HAS_EXPIRED || verdict == X509_V_ERR_CERT_NOT_YET_VALID) {
    fix = "renew it, or correct this machine's clock";
  }
  return absl::StrFormat("its certificate is not trusted (%s); %s",
                         X509_verify_cert_error_string(verdict), fix);
}

}  // namespace dra_cpu::api
