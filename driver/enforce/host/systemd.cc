#include "driver/enforce/host/systemd.h"

#include <systemd/sd-bus.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "driver/base/status.h"

namespace dra_cpu::host {
namespace {

constexpr char kService[] = "org.freedesktop.systemd1";
constexpr uint64_t kCallTimeoutMicros = 10'000'000;

// sd-bus itself would wait 90 s for a peer that accepts the connection and then says nothing.
int AwaitGreeting(sd_bus* bus) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  constexpr uint64_t kSliceMicros = 100'000;
  int result = 0;
  while (result >= 0 && sd_bus_is_ready(bus) <= 0) {
    if (std::chrono::steady_clock::now() > deadline) return -ETIMEDOUT;
    result = sd_bus_process(bus, nullptr);
    if (result == 0) result = sd_bus_wait(bus, kSliceMicros);
  }
  return result;
}

// What sd-bus fills in during one call.
struct Exchange {
  Exchange() = default;
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() {
    sd_bus_message_unref(message);
    sd_bus_error_free(&error);
  }

  absl::Status Check(int result, const std::string& action) const {
    if (result >= 0) return absl::OkStatus();
    if (error.message == nullptr) return absl::ErrnoToStatus(-result, "cannot " + action);
    return {absl::ErrnoToStatusCode(-result), "cannot " + action + ": " + error.message};
  }

  sd_bus_message* message = nullptr;
  sd_bus_error error{};
};

// A slice's properties are in the interface "...Slice", and so on.
std::string InterfaceOf(const std::string& unit) {
  std::string type = unit.substr(unit.rfind('.') + 1);
  type[0] = absl::ascii_toupper(type[0]);
  return std::string(kService) + "." + type;
}

}  // namespace

void Systemd::Close::operator()(sd_bus* bus) const { sd_bus_close_unref(bus); }

absl::StatusOr<Systemd> Systemd::Connect(const std::filesystem::path& bus_socket) {
  sd_bus* bus = nullptr;
  int result = sd_bus_new(&bus);
  Systemd systemd(bus);
  if (result >= 0) result = sd_bus_set_address(bus, ("unix:path=" + bus_socket.native()).c_str());
  if (result >= 0) result = sd_bus_set_bus_client(bus, 1);
  if (result >= 0) result = sd_bus_set_method_call_timeout(bus, kCallTimeoutMicros);
  if (result >= 0) result = sd_bus_start(bus);
  if (result >= 0) result = AwaitGreeting(bus);
  if (result >= 0) return systemd;
  return absl::UnavailableError(
      Message(absl::ErrnoToStatus(-result, "cannot reach systemd at " + bus_socket.native())) +
      "; this needs systemd and D-Bus on the node");
}

absl::StatusOr<CpuSet> Systemd::AllowedCpus(const std::string& unit) {
  const std::string action = "read AllowedCPUs of " + unit;
  Exchange reply;
  char* path = nullptr;
  char* state = nullptr;
  const absl::Cleanup free_texts = [&] {
    std::free(path);
    std::free(state);
  };
  RETURN_IF_ERROR(reply.Check(
      sd_bus_path_encode("/org/freedesktop/systemd1/unit", unit.c_str(), &path), action));
  RETURN_IF_ERROR(reply.Check(
      sd_bus_get_property_string(bus_.get(), kService, path, "org.freedesktop.systemd1.Unit",
                                 "LoadState", &reply.error, &state),
      action));
  if (std::string_view(state) != "loaded") return absl::NotFoundError("there is no unit " + unit);
  RETURN_IF_ERROR(
      reply.Check(sd_bus_get_property(bus_.get(), kService, path, InterfaceOf(unit).c_str(),
                                      "AllowedCPUs", &reply.error, &reply.message, "ay"),
                  action));
  const void* bytes = nullptr;
  size_t size = 0;
  RETURN_IF_ERROR(
      reply.Check(sd_bus_message_read_array(reply.message, 'y', &bytes, &size), action));
  CpuSet cpus;
  for (size_t cpu = 0; cpu < size * 8; ++cpu) {
    if ((static_cast<const uint8_t*>(bytes)[cpu / 8] >> (cpu % 8) & 1) != 0) {
      cpus.Add(static_cast<int>(cpu));
    }
  }
  return cpus;
}

absl::Status Systemd::SetAllowedCpus(const std::string& unit, const CpuSet& cpus) {
  std::vector<uint8_t> bytes(cpus.empty() ? 0 : cpus.back() / 8 + 1);
  for (const int cpu : cpus) bytes[cpu / 8] |= 1 << (cpu % 8);

  Exchange call;
  int result = sd_bus_message_new_method_call(
      bus_.get(), &call.message, kService, "/org/freedesktop/systemd1",
      "org.freedesktop.systemd1.Manager", "SetUnitProperties");
  sd_bus_message* message = call.message;
  constexpr int kUntilReboot = 1;
  if (result >= 0) result = sd_bus_message_append(message, "sb", unit.c_str(), kUntilReboot);
  if (result >= 0) result = sd_bus_message_open_container(message, 'a', "(sv)");
  if (result >= 0) result = sd_bus_message_open_container(message, 'r', "sv");
  if (result >= 0) result = sd_bus_message_append(message, "s", "AllowedCPUs");
  if (result >= 0) result = sd_bus_message_open_container(message, 'v', "ay");
  if (result >= 0) result = sd_bus_message_append_array(message, 'y', bytes.data(), bytes.size());
  for (int open = 3; open > 0 && result >= 0; --open)
    result = sd_bus_message_close_container(message);
  if (result >= 0) result = sd_bus_call(bus_.get(), message, 0, &call.error, nullptr);
  return call.Check(result, "set AllowedCPUs of " + unit);
}

}  // namespace dra_cpu::host
