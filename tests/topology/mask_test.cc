#include "topology/mask.h"

#include <cerrno>

#include "tests/topology/trees.h"

namespace dra_cpu::testing {
namespace {

struct MaskAnswer {
  int code = 0;
  std::string text;
};

MaskAnswer AskForMask(const char* host_root, const char* device,
                      size_t size = DRA_CPU_MASK_TEXT_SIZE) {
  std::string buffer(size + 1, '#');
  const int code = dra_cpu_device_mask(host_root, device, buffer.data(), size);
  CHECK(buffer.back() == '#');
  const size_t end = buffer.find('\0');
  REQUIRE(end < size);
  return {code, buffer.substr(0, end)};
}

TEST_CASE("The C function gives a whole mask or none, within its buffer") {
  const Host host;
  host.Put("/sys/bus/pci/devices/0000:41:00.0/numa_node", "1");
  const size_t size = GENERATE(1, 4, 5, 64);
  const MaskAnswer answer = AskForMask(host.root().c_str(), "41:00.0", size);
  if (size >= sizeof "0xF0") {
    CHECK(answer.code == 0);
    CHECK(answer.text == "0xF0");
  } else {
    CHECK(answer.code == ERANGE);
    CHECK(answer.text == std::string("needs 5 bytes").substr(0, size - 1));
  }
}

TEST_CASE("The C function says why there is no mask") {
  const Host host;
  const char* const root = host.root().c_str();
  const auto check = [](const MaskAnswer& answer, int code, const std::string& reason) {
    CHECK(answer.code == code);
    CHECK_THAT(answer.text, Catch::Contains(reason));
  };
  check(AskForMask(root, "41:00.0"), ENODEV, "there is no PCI device 0000:41:00.0");
  check(AskForMask(root, ""), ENODEV, "neither a PCI address");
  check(AskForMask(root, std::string(100'000, 'x').c_str()), ENODEV, "xxx");
  check(AskForMask((host.root() / "elsewhere").c_str(), "eth0"), EIO, "elsewhere");
  check(AskForMask(nullptr, "eth0"), EINVAL, "host_root is null");
  check(AskForMask(root, nullptr), EINVAL, "device is null");

  char untouched = '#';
  CHECK(dra_cpu_device_mask(root, "eth0", &untouched, 0) == EINVAL);
  CHECK(untouched == '#');
  CHECK(dra_cpu_device_mask(root, "eth0", nullptr, 1) == EINVAL);
}

}  // namespace
}  // namespace dra_cpu::testing
