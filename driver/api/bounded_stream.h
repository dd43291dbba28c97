#pragma once

#include <httplib.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>

namespace dra_cpu::api {

// The bytes of one connection, for httplib to speak HTTP over. httplib's own streams only limit
// the wait for each read, so a server that trickles or floods could hold a call for ever. This one
// has a deadline and a byte allowance, and says why it failed. The first failure is final.
class BoundedStream final : public httplib::Stream {
 public:
  enum class Failure { kNone, kBroken, kTimedOut, kTooLarge };

  // `fd` is connected and must outlive this. `tls` is null for plain HTTP.
  BoundedStream(int fd, SSL_CTX* tls, const std::string& server_name);

  void set_deadline(std::chrono::steady_clock::time_point deadline) { deadline_ = deadline; }

  // Allows `bytes` more to be read, in place of any earlier allowance. A `max_line` also
  // limits each line among them.
  void Allow(size_t bytes, std::optional<size_t> max_line = std::nullopt);

  // Whether nothing has happened since the last reply. Anything, data included, means a close.
  bool IsQuiet() const;

  Failure failure() const { return failure_; }
  const std::string& problem() const { return problem_; }

  // Writes are held until the next read, so that a request leaves in one piece.
  ssize_t write(const char* data, size_t size) override;
  ssize_t read(char* data, size_t size) override;
  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  void get_remote_ip_and_port(std::string&, int&) const override {}
  void get_local_ip_and_port(std::string&, int&) const override {}
  socket_t socket() const override { return fd_; }

 private:
  bool Flush();
  bool Fill();

  // Given the result of a read or write that moved nothing, waits until it is worth repeating.
  bool AwaitRetry(ssize_t result, short plain_event);
  bool Await(short event);
  bool Fail(Failure failure, std::string problem);
  std::string DescribeTlsFailure() const;

  int fd_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_;
  std::chrono::steady_clock::time_point deadline_;
  size_t allowance_ = 0;
  std::optional<size_t> max_line_;
  size_t line_length_ = 0;
  std::string outgoing_;
  std::string incoming_;
  size_t consumed_ = 0;
  Failure failure_ = Failure::kNone;
  std::string problem_;
  bool ended_ = false;  // The server closed the connection in an orderly way.
};

}  // namespace dra_cpu::api
