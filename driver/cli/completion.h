#pragma once

#include <string>
#include <vector>

namespace dra_cpu::cli {

// What can follow a subcommand's name.
struct Vocabulary {
  std::string command;
  std::vector<std::string> flags;  // Long ones, without their dashes.
};

// A completion script for "bash", "zsh" or "fish".
std::string CompletionScript(const std::string& shell, const std::vector<Vocabulary>& commands);

}  // namespace dra_cpu::cli
