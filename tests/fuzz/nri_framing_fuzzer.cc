// However bytes are cut into reads, they decode to the same packets; and those survive encoding.
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "driver/runtime/nri/framing.h"

namespace {

using dra_cpu::nri::Packet;

absl::StatusOr<std::vector<Packet>> DecodeInPieces(std::string_view bytes, size_t piece) {
  dra_cpu::nri::PacketDecoder decoder;
  std::vector<Packet> all;
  for (size_t offset = 0; offset < bytes.size(); offset += piece) {
    const auto packets = decoder.Feed(bytes.substr(offset, piece));
    if (!packets.ok()) return packets.status();
    all.insert(all.end(), packets->begin(), packets->end());
  }
  return all;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const size_t piece = size_t{data[0]} + 1;
  const std::string_view bytes(reinterpret_cast<const char*>(data) + 1, size - 1);

  const auto whole = DecodeInPieces(bytes, size);
  if (whole != DecodeInPieces(bytes, piece)) std::abort();

  std::vector<Packet> packets = whole.value_or(std::vector<Packet>());
  packets.push_back({.body = std::string(bytes)});
  std::string encoded;
  for (const Packet& packet : packets) encoded += dra_cpu::nri::EncodePacket(packet);
  const auto again = DecodeInPieces(encoded, piece);
  if (!again.ok() || *again != packets) std::abort();
  return 0;
}
