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

namespace dra_cpu::nri {

// containerd 1.7.24 lists all containers in one message, with their variables: 5 MB for 80 of them
// in a namespace of 150 Services. Later runtimes split what exceeds 4 MiB.
inline constexpr size_t kMaxBodyBytes = size_t{64} << 20;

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

  bool mid_message() const;

 private:
  absl::Status FeedChannel(std::string_view bytes, std::vector<Packet>& packets);

  std::string frame_header_;
  uint32_t channel_ = 0;
  size_t left_in_frame_ = 0;
  std::array<std::string, 2> unfinished_;
};

}  // namespace dra_cpu::nri
