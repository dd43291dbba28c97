#include <csignal>
#include <iostream>

#include "driver/cli/app.h"

int main(int argc, char** argv) {
  // A peer that hangs up must show as a failed write, not end the process.
  std::signal(SIGPIPE, SIG_IGN);
  return dra_cpu::cli::Main(argc, argv, std::cout, std::cerr);
}
