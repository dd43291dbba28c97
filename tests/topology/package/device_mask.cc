#include <topology/locality.h>

#include <iostream>

int main(int argc, char** argv) {  // device-mask HOST_ROOT DEVICE
  if (argc != 3) return 2;
  const auto machine = dra_cpu::ReadMachine(argv[1]);
  const auto device = machine.ok() ? LocateDevice(argv[1], *machine, argv[2]) : machine.status();
  std::cout << (device.ok() ? device->cpus.ToMask(machine->mask_width)
                            : device.status().ToString());
  return device.ok() ? 0 : 1;
}
