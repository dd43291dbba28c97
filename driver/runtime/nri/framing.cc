#include "driver/runtime/nri/framing.h"

#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::nri {
namespace {

constexpr size_t kFrameHeaderBytes = 8;
constexpr size_t kMessageHeaderBytes = 10;
constexpr size_t kSentFrameBytes = 4096;

void AppendUint32(std::string& out, size_t value) {
  for (const int shift : {24, 16, 8, 0}) out.push_back(static_cast<char>(value >> shift));
}

uint32_t Uint32At(std::string_view bytes, size_t offset) {
  uint32_t value = 0;
  for (const char byte : bytes.substr(offset, 4)) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

std::string_view TakeFront(std::string_view& bytes, size_t limit) {
  const std::string_view front = bytes.substr(0, limit);
  bytes.remove_prefix(front.size());
  return front;
}

// Moves bytes into `buffer` until it holds `size`, and returns whether it does.
bool FillTo(size_t size, std::string& buffer, std::string_view& bytes) {
  if (buffer.size() < size) buffer += TakeFront(bytes, size - buffer.size());
  return buffer.size() >= size;
}

absl::Status CheckLength(std::string_view what, size_t length) {
  if (length <= kMaxBodyBytes) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrFormat(
      "an NRI %s of %d bytes is over the limit of %d; if that socket is NRI's, upgrade to a "
      "runtime that splits its messages, such as containerd 1.7.26",
      what, length, kMaxBodyBytes));
}

}  // namespace

std::string EncodePacket(const Packet& packet) {
  std::string message;
  AppendUint32(message, packet.body.size());
  AppendUint32(message, packet.stream);
  message += {static_cast<char>(packet.type), '\0'};
  message += packet.body;

  std::string frames;
  for (std::string_view rest = message; !rest.empty();) {
    const std::string_view part = TakeFront(rest, kSentFrameBytes);
    AppendUint32(frames, static_cast<uint32_t>(packet.channel));
    AppendUint32(frames, part.size());
    frames += part;
  }
  return frames;
}

absl::StatusOr<std::vector<Packet>> PacketDecoder::Feed(std::string_view bytes) {
  std::vector<Packet> packets;
  while (!bytes.empty()) {
    if (left_in_frame_ > 0) {
      const std::string_view part = TakeFront(bytes, left_in_frame_);
      left_in_frame_ -= part.size();
      RETURN_IF_ERROR(FeedChannel(part, packets));
    } else if (FillTo(kFrameHeaderBytes, frame_header_, bytes)) {
      channel_ = Uint32At(frame_header_, 0);
      left_in_frame_ = Uint32At(frame_header_, 4);
      frame_header_.clear();
      RETURN_IF_ERROR(CheckLength("frame", left_in_frame_));
    }
  }
  return packets;
}

bool PacketDecoder::mid_message() const {
  return !frame_header_.empty() || left_in_frame_ > 0 || !unfinished_[0].empty();
}

absl::Status PacketDecoder::FeedChannel(std::string_view bytes, std::vector<Packet>& packets) {
  const auto channel = static_cast<Channel>(channel_);
  if (channel != Channel::kPlugin && channel != Channel::kRuntime) return absl::OkStatus();
  std::string& message = unfinished_[channel_ - 1];
  while (FillTo(kMessageHeaderBytes, message, bytes)) {
    const size_t length = Uint32At(message, 0);
    RETURN_IF_ERROR(CheckLength("message", length));
    if (!FillTo(kMessageHeaderBytes + length, message, bytes)) break;
    Packet& packet = packets.emplace_back(Packet{.channel = channel,
                                                 .stream = Uint32At(message, 4),
                                                 .type = static_cast<PacketType>(message[8])});
    packet.body.swap(message);
    packet.body.erase(0, kMessageHeaderBytes);
  }
  return absl::OkStatus();
}

}  // namespace dra_cpu::nri
