#pragma once

#include <ostream>

namespace dra_cpu::cli {

// Runs a command line. Returns the exit status: 0, 1 on failure, or 2 on misuse.
int Main(int argc, const char* const* argv, std::ostream& out, std::ostream& err);

}  // namespace dra_cpu::cli
