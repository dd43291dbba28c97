// Reading the manual, for tests that follow it.
#pragma once

#include <string>

#include "tests/cluster/harness/process.h"

namespace dra_cpu::e2e {

// A page's fenced YAML blocks and the here-documents of its other blocks, without their indent.
Words YamlBlocks(const std::string& page);

// The text from the first `from` up to the next `to`.
std::string Excerpt(const std::string& text, const std::string& from, const std::string& to);

// The commands in a text's console blocks, as one script.
std::string Commands(const std::string& text);

}  // namespace dra_cpu::e2e
