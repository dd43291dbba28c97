#include "tests/fake_runtime/plugin_peer.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <utility>

#include "proto/ttrpc.pb.h"

namespace dra_cpu::testing {
namespace {

constexpr uint32_t kPluginChannel = 1;
constexpr uint32_t kRuntimeChannel = 2;
constexpr char kRequestType = 1;
constexpr char kResponseType = 2;
constexpr size_t kBufferBytes = 4096;
constexpr size_t kQueuedFrames = 256;

std::string BigEndian(size_t value) {
  const uint32_t word = htonl(static_cast<uint32_t>(value));
  return {reinterpret_cast<const char*>(&word), sizeof word};
}

uint32_t WordAt(const std::string& bytes, size_t offset) {
  uint32_t word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return ntohl(word);
}

bool ReadExactly(int fd, size_t size, std::string& bytes) {
  bytes.resize(size);
  return recv(fd, bytes.data(), size, MSG_WAITALL) == static_cast<ssize_t>(size);
}

}  // namespace

PluginPeer::PluginPeer(UniqueFd socket, std::chrono::milliseconds timeout, OnViolation violation)
    : socket_(std::move(socket)),
      timeout_(timeout),
      violation_(std::move(violation)),
      reader_([this] {
        ReadFrames();
        Close();
      }) {}

PluginPeer::~PluginPeer() { Close(); }

void PluginPeer::Close() {
  shutdown(socket_.get(), SHUT_RDWR);
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

bool PluginPeer::closed() const {
  const std::lock_guard lock(mutex_);
  return closed_;
}

std::optional<nri::RegisterPluginRequest> PluginPeer::AwaitRegistration() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, timeout_, [this] { return closed_ || registration_; });
  return registration_;
}

std::optional<std::string> PluginPeer::Call(const std::string& method,
                                            const google::protobuf::MessageLite& request) {
  ttrpc::Request envelope;
  envelope.set_service("nri.pkg.api.v1alpha1.Plugin");
  envelope.set_method(method);
  envelope.set_payload(request.SerializeAsString());
  envelope.set_timeout_nano(std::chrono::nanoseconds(timeout_).count());

  std::unique_lock lock(mutex_);
  const uint32_t stream = std::exchange(next_stream_, next_stream_ + 2);
  lock.unlock();
  Send(kPluginChannel, stream, kRequestType, envelope.SerializeAsString());
  lock.lock();
  changed_.wait_for(lock, timeout_, [&] { return closed_ || responses_.contains(stream); });
  if (closed_) return std::nullopt;  // Like containerd, even if the reply came first.
  const auto reply = responses_.extract(stream);
  lock.unlock();

  ttrpc::Response response;
  if (reply && response.ParseFromString(reply.mapped()) && response.status().code() == 0) {
    return response.payload();
  }
  violation_(method + (reply ? " got an error" : " timed out"));
  Close();
  return std::nullopt;
}

void PluginPeer::ReadFrames() {
  std::map<uint32_t, std::string> streams;
  std::string header;
  std::string payload;
  while (ReadExactly(socket_.get(), 8, header)) {
    const uint32_t channel = WordAt(header, 0);
    const size_t size = WordAt(header, 4);
    if (size == 0 || size > kBufferBytes) {
      violation_("a frame of " + std::to_string(size) + " bytes");
      return;
    }
    if (!ReadExactly(socket_.get(), size, payload)) return;
    std::string& bytes = streams[channel] += payload;
    if (bytes.size() > kQueuedFrames * kBufferBytes) {
      violation_("a message that overflows the frame queue");
      return;
    }
    while (bytes.size() >= 10 && bytes.size() - 10 >= WordAt(bytes, 0)) {
      if (bytes[8] != (channel == kPluginChannel ? kResponseType : kRequestType) || bytes[9] != 0) {
        violation_("a message of the wrong type, or with flags");
      }
      OnMessage(channel, WordAt(bytes, 4), bytes.substr(10, WordAt(bytes, 0)));
      bytes.erase(0, size_t{10} + WordAt(bytes, 0));
    }
  }
}

void PluginPeer::OnMessage(uint32_t channel, uint32_t stream, const std::string& body) {
  if (channel == kPluginChannel) {
    const std::lock_guard lock(mutex_);
    responses_[stream] = body;
    changed_.notify_all();
    return;
  }
  ttrpc::Request request;
  if (!request.ParseFromString(body) || request.service() != "nri.pkg.api.v1alpha1.Runtime" ||
      stream % 2 == 0 || stream <= std::exchange(last_plugin_stream_, stream)) {
    violation_("a malformed call");
  } else if (request.method() == "RegisterPlugin") {
    Send(kRuntimeChannel, stream, kResponseType, "");
    const std::lock_guard lock(mutex_);
    registration_.emplace().ParseFromString(request.payload());
    changed_.notify_all();
  } else {
    violation_("a call of " + request.method());
  }
}

// As ttrpc's buffered writer does: one full buffer, then all the rest in one frame.
void PluginPeer::Send(uint32_t channel, uint32_t stream, char type, const std::string& body) {
  const std::string message = BigEndian(body.size()) + BigEndian(stream) + type + '\0' + body;
  const size_t cut = std::min(message.size(), kBufferBytes);
  std::string frames;
  for (const std::string& part : std::array{message.substr(0, cut), message.substr(cut)}) {
    if (!part.empty())
      frames.append(BigEndian(channel)).append(BigEndian(part.size())).append(part);
  }
  const std::lock_guard lock(send_mutex_);
  if (send(socket_.get(), frames.data(), frames.size(), MSG_NOSIGNAL) < 0) Close();
}

}  // namespace dra_cpu::testing
