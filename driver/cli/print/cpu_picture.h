// A machine drawn with one character for each CPU.
#pragma once

#include <string>
#include <vector>

#include "topology/machine.h"

namespace dra_cpu::cli {

struct Mark {
  char symbol = '?';
  int colour = 0;  // An ANSI attribute, such as 32 for green; 0 for none.

  std::string Draw() const;
};

// A block for each NUMA node of each socket, in which each L3 group starts a row and a core's
// threads stand together. Where cores differ, performance (P) and efficiency (E) cores have a row
// each. No line is wider than the screen. `marks` is indexed by CPU id.
//
//   socket 0, NUMA node 0
//     L3 0    0-3,16-19             +. AA A. ..
std::string DrawCpus(const Machine& machine, const std::vector<Mark>& marks);

}  // namespace dra_cpu::cli
