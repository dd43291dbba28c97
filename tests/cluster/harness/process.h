// Running programs from a test. No shell is involved, so arguments need no quoting.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

#include "tests/support/temp_dir.h"

namespace dra_cpu::e2e {

using Words = std::vector<std::string>;
using std::chrono::seconds;

Words operator+(Words front, const Words& back);

struct RunOptions {
  std::string input;
  seconds timeout{180};  // After this the program is ended, and its status is 124.
};

struct Output {
  std::string command;
  int status = 0;
  std::string out;
  std::string err;

  bool ok() const { return status == 0; }

  // `out`. Throws, with the command and all that it printed, unless it succeeded.
  std::string Checked() const;
};

// A program that runs beside the test. It is ended, with its children, when this goes.
class Process {
 public:
  explicit Process(const Words& command, const RunOptions& options = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  // Both output streams so far.
  std::string Printed() const;

  Output Wait();

 private:
  testing::TempDir streams_;
  std::string command_;
  pid_t pid_ = 0;
};

inline Output Run(const Words& command, const RunOptions& options = {}) {
  return Process(command, options).Wait();
}

}  // namespace dra_cpu::e2e
