#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "driver/base/unique_fd.h"
#include "proto/nri.pb.h"

namespace dra_cpu::testing {

// The runtime's end of one plugin's socket. It frames messages by itself rather than with the
// driver's code, so that each checks the other.
class PluginPeer {
 public:
  using OnViolation = std::function<void(std::string)>;

  PluginPeer(UniqueFd socket, std::chrono::milliseconds timeout, OnViolation violation);
  ~PluginPeer();

  std::optional<nri::RegisterPluginRequest> AwaitRegistration();

  // The reply's payload. Without a good one in time, closes the socket and returns nothing.
  std::optional<std::string> Call(const std::string& method,
                                  const google::protobuf::MessageLite& request);

  void Close();
  bool closed() const;

 private:
  void ReadFrames();
  void OnMessage(uint32_t channel, uint32_t stream, const std::string& body);
  void Send(uint32_t channel, uint32_t stream, char type, const std::string& body);

  const UniqueFd socket_;
  const std::chrono::milliseconds timeout_;
  const OnViolation violation_;

  std::mutex send_mutex_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool closed_ = false;
  uint32_t next_stream_ = 1;
  std::optional<nri::RegisterPluginRequest> registration_;
  std::map<uint32_t, std::string> responses_;

  uint32_t last_plugin_stream_ = 0;
  std::jthread reader_;
};

}  // namespace dra_cpu::testing
