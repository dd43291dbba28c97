#pragma once

#include <array>
#include <cctype>
#include <climits>
#include <cstddef>
#include <cstdlib>
#include <optional>

namespace dra_cpu::exec {

// CPU or node ids as system calls take them. CpuSet would bring Abseil and the C++ runtime into the
// launcher.
struct IdMask {
  static constexpr size_t kBits = 32768;  // The widest node mask that Linux takes.
  static constexpr size_t kWordBits = sizeof(unsigned long) * CHAR_BIT;

  // Parses a cpulist as the driver writes it. Unset if it is empty or malformed.
  static std::optional<IdMask> Parse(const char* text) {
    IdMask mask;
    do {
      const std::optional<size_t> first = TakeId(text);
      const std::optional<size_t> last = Take('-', text) ? TakeId(text) : first;
      if (!first || !last || *last < *first) return std::nullopt;
      for (size_t id = *first; id <= *last; ++id)
        mask.words[id / kWordBits] |= 1UL << (id % kWordBits);
    } while (Take(',', text));
    return *text == '\0' ? std::optional(mask) : std::nullopt;
  }

  std::array<unsigned long, kBits / kWordBits> words{};

 private:
  static bool Take(char wanted, const char*& text) {
    if (*text != wanted) return false;
    ++text;
    return true;
  }

  static std::optional<size_t> TakeId(const char*& text) {
    if (std::isdigit(static_cast<unsigned char>(*text)) == 0) return std::nullopt;
    char* end = nullptr;
    const size_t id = std::strtoul(text, &end, 10);
    text = end;
    return id < kBits ? std::optional(id) : std::nullopt;
  }
};

}  // namespace dra_cpu::exec
