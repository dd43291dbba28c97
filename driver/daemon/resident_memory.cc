#include "driver/daemon/resident_memory.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <span>

namespace dra_cpu::daemon {
namespace {

// A segment that was never writable has no page that differs from its file, so none can be lost.
int UnmapReadOnlyPages(dl_phdr_info* object, size_t /*size*/, void* /*context*/) {
  const auto page = static_cast<uintptr_t>(getpagesize());
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    const uintptr_t start = object->dlpi_addr + segment.p_vaddr;
    const uintptr_t first = (start + page - 1) / page * page;
    const uintptr_t past = (start + segment.p_filesz) / page * page;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    if (first < past) madvise(reinterpret_cast<void*>(first), past - first, MADV_DONTNEED);
  }
  return 0;
}

}  // namespace

void ShedStartupMemory() {
  malloc_trim(0);
  dl_iterate_phdr(UnmapReadOnlyPages, nullptr);
}

}  // namespace dra_cpu::daemon
