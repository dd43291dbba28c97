#pragma once

#include <ostream>

namespace dra_cpu::cli {

// Runs a command line of the whole program, which is a kubectl plugin too if argv[0] names one.
// Returns the exit status: 0, 1 on failure, or 2 on misuse.
int Main(int argc, const char* const* argv, std::ostream& out, std::ostream& err);

}  // namespace dra_cpu::cli
