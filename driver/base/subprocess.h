#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace dra_cpu {

struct Subprocess {
  std::vector<std::string> words;                  // The first is looked up on the PATH.
  std::map<std::string, std::string> environment;  // On top of ours.
  bool shares_input = false;
  std::string input;  // Its standard input otherwise.
  size_t max_output_bytes = 0;
  std::chrono::seconds timeout = std::chrono::hours(24);

  // Gets its standard error, piece by piece. Without this, it shares ours.
  std::function<void(std::string_view)> on_error_text;
};

struct Exit {
  int status = 0;
  std::string output;  // Its standard output.
};

// Runs it. The errors say "it": FailedPrecondition if it cannot be started, DeadlineExceeded if it
// is too slow or is stopped, and InvalidArgument if it is killed or prints too much.
absl::StatusOr<Exit> RunToExit(const Subprocess& subprocess, const std::stop_token& stop = {});

// Its output, if it exits with 0. Any other end of a program that started is InvalidArgument.
absl::StatusOr<std::string> OutputOf(const Subprocess& subprocess,
                                     const std::stop_token& stop = {});

}  // namespace dra_cpu
