// The kubectl plugin for workstations. It has no node commands and no HTTP client, and so needs no
// library but the C library.
#include <iostream>

#include "driver/cli/cluster/through_kubectl.h"
#include "driver/cli/parser.h"

int main(int argc, char** argv) {
  return dra_cpu::cli::Run({.is_plugin = true, .connect = dra_cpu::cli::ConnectThroughKubectl},
                           argc, argv, std::cout, std::cerr);
}
