#include "topology/mask.h"

#include <cerrno>
#include <exception>
#include <new>

#include "absl/strings/str_format.h"
#include "topology/locality.h"

int dra_cpu_device_mask(const char* host_root, const char* device, char* text, size_t size) {
  if (text == nullptr || size == 0) return EINVAL;
  // It allocates nothing, so it serves when memory has run out.
  const auto answer = [&](int code, absl::string_view words) {
    text[words.copy(text, size - 1)] = '\0';
    return code;
  };
  if (host_root == nullptr) return answer(EINVAL, "host_root is null; pass \"/\" for this machine");
  if (device == nullptr) {
    return answer(EINVAL, "device is null; pass a PCI address or a network interface");
  }

  try {
    const auto machine = dra_cpu::ReadMachine(host_root);
    if (!machine.ok()) return answer(EIO, machine.status().message());
    const auto locality = dra_cpu::LocateDevice(host_root, *machine, device);
    if (!locality.ok()) {
      return answer(absl::IsNotFound(locality.status()) ? ENODEV : EIO,
                    locality.status().message());
    }
    const std::string mask = locality->cpus.ToMask(machine->mask_width);
    if (mask.size() < size) return answer(0, mask);
    return answer(ERANGE, absl::StrFormat("needs %d bytes; pass a larger buffer", mask.size() + 1));
  } catch (const std::bad_alloc&) {
    return answer(ENOMEM, "out of memory");
  } catch (const std::exception& error) {
    return answer(EIO, error.what());
  } catch (...) {
    return answer(EIO, "an unknown exception while reading sysfs");
  }
}
