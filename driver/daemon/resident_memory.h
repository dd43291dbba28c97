#pragma once

namespace dra_cpu::daemon {

// Hands back the memory that only starting needed: freed heap, and the pages of code that parsed
// flags, YAML, certificates and sysfs. Those stay in the page cache, and come back if they are
// used.
void ShedStartupMemory();

}  // namespace dra_cpu::daemon
