#pragma once

#include <cstdlib>
#include <string>

namespace dra_cpu::testing {

inline int NumberFromEnvironment(const char* variable, int otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoi(text) : otherwise;
}

}  // namespace dra_cpu::testing
