#include <dra-cpu/mask.h>
#include <stdio.h>

int main(int argc, char** argv) { /* device-mask HOST_ROOT DEVICE */
  char text[DRA_CPU_MASK_TEXT_SIZE];
  int error;
  if (argc != 3) return 2;
  error = dra_cpu_device_mask(argv[1], argv[2], text, sizeof text);
  fputs(text, stdout);
  return error ? 1 : 0;
}
