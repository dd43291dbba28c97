// NRI's wire format. One socket carries two channels, cut into frames; each channel is a stream of
// ttrpc messages. All integers are big-endian.
//
//   frame:    channel (4) | length (4) | bytes of that channel
//   message:  length (4) | stream (4) | type (1) | flags (1) | body
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace dra_cpu::runtime {

inline constexpr size_t kMaxBodyBytes = size_t{4} << 20;    // ttrpc's own limit.
inline constexpr size_t kMaxFrameBytes = size_t{16} << 20;  // The most that any runtime sends.

// Named after the side that serves calls on it.
enum class Channel : uint32_t { kPlugin = 1, kRuntime = 2 };

enum class PacketType : uint8_t { kRequest = 1, kResponse = 2 };

// One ttrpc message.
struct Packet {
  Channel channel = Channel::kPlugin;
  uint32_t stream = 0;  // A response repeats its request's.
  PacketType type = PacketType::kRequest;
  std::string body;

  friend bool operator==(const Packet&, const Packet&) = default;
};

// Frames of at most 4096 bytes: a runtime drops a plugin that sends a larger one.
std::string EncodePacket(const Packet& packet);

// Turns a socket's bytes into packets, wherever reads and frames happen to end. Skips the frames of
// other channels, and holds at most one unfinished message for each of its own.
class PacketDecoder {
 public:
  // Returns the packets that `bytes` complete. After an error the stream cannot be read further.
  absl::StatusOr<std::vector<Packet>> Feed(std::string_view bytes);

 private:
  absl::Status FeedChannel(std::string_view bytes, std::vector<Packet>& packets);

  std::string frame_header_;
  uint32_t channel_ = 0;
  size_t left_in_frame_ = 0;
  std::array<std::string, 2> unfinished_;
};

}  // namespace dra_cpu::runtime
