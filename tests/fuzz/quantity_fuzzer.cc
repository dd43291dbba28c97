#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "driver/base/quantity.h"

// Whatever parses keeps its value when written in other units, and flips it with its sign.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using dra_cpu::ParseMilli;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const auto milli = ParseMilli(text);
  if (!milli.ok()) return 0;

  for (const char* unit : {"m", "e-3", "000u", ".0m"}) {
    if (ParseMilli(std::to_string(*milli) + unit) != milli) abort();
  }
  if (text.starts_with('-')) {
    const auto positive = ParseMilli(text.substr(1));
    if (!positive.ok() || *positive != -*milli) abort();
  }
  return 0;
}
