/* The CPU mask of a device, for C and for languages that call it, such as Go.
 * Installed as <dra-cpu/mask.h>. The pkg-config name is dra-cpu-topology. */
#ifndef DRA_CPU_MASK_H_
#define DRA_CPU_MASK_H_

#include <stddef.h>

/* Enough for the mask of any machine that Linux runs on, and for a reason. */
#define DRA_CPU_MASK_TEXT_SIZE 4096

#ifdef __cplusplus
extern "C" {
#endif

/* Finds the CPUs next to `device`, a PCI address or a network interface, on the machine whose sys/
 * is in `host_root`. Returns 0 with their mask, such as "0x00F0", in the `size` bytes at `text`.
 * Otherwise the reason is there, cut to fit, and it returns one of these from <errno.h>:
 *
 *   ENODEV  There is no such device.
 *   ERANGE  The mask does not fit. No part of it is written.
 *   EINVAL  A pointer is null, or `size` is 0.
 *   EIO     The machine could not be read.
 *   ENOMEM  Memory ran out.
 *
 * What it writes always ends in a NUL. It reads sysfs on each call, keeps no pointer and no state,
 * and is safe from any thread. */
int dra_cpu_device_mask(const char* host_root, const char* device, char* text, size_t size);

#ifdef __cplusplus
}
#endif

#endif /* DRA_CPU_MASK_H_ */
