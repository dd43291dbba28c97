#include "driver/enforce/host/irqbalance.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <utility>

#include "driver/base/status.h"
#include "driver/base/unix_socket.h"

namespace dra_cpu::host {
namespace {

// It takes one command on each connection. Nothing listens on the socket of one that was killed,
// which gives NotFound.
absl::StatusOr<UniqueFd> SendCommand(const std::filesystem::path& socket,
                                     const std::string& command) {
  constexpr size_t kMaxCommandBytes = 499;  // Before 1.9.5, it cuts off the rest.
  if (command.size() > kMaxCommandBytes) {
    return Invalid("the list of banned CPUs is too long for it; stop irqbalance");
  }
  absl::StatusOr<UniqueFd> connection = ConnectUnix(socket);
  if (connection.ok() &&
      send(connection->get(), command.data(), command.size(), MSG_NOSIGNAL) < 0) {
    return absl::ErrnoToStatus(errno, "cannot send to it");
  }
  return connection;
}

// The answer is like "SLEEP 10 BANNED 0000c000".
absl::StatusOr<CpuSet> AskForBan(const std::filesystem::path& socket) {
  constexpr int kPatienceMillis = 15'000;  // It may sleep through one interval first.
  ASSIGN_OR_RETURN(const UniqueFd connection, SendCommand(socket, "setup"));
  std::string answer;
  std::array<char, 4096> buffer;
  for (pollfd readable{connection.get(), POLLIN}; answer.size() < (1 << 20);) {
    if (poll(&readable, 1, kPatienceMillis) <= 0) {
      return absl::DeadlineExceededError("it does not answer; restart it");
    }
    const ssize_t size = recv(connection.get(), buffer.data(), buffer.size(), 0);
    if (size <= 0) break;
    answer.append(buffer.data(), size);
  }
  constexpr std::string_view kLabel = "BANNED ";
  const size_t label = answer.rfind(kLabel);
  if (label == std::string::npos) return Invalid("its answer names no banned CPUs; restart it");
  return Within("its banned CPUs", CpuSet::ParseMask(answer.substr(label + kLabel.size())));
}

}  // namespace

model::Findings Irqbalance::Apply(const Wanted& wanted) {
  const absl::Status status = TellAll(wanted.quiet);
  if (status.ok()) return {};
  const std::string effect = wanted.quiet.empty()
                                 ? "still avoids CPUs that are no longer quiet"
                                 : "may move interrupts onto quiet CPUs " + wanted.quiet.ToString();
  return {wanted.NotTuned(wanted.quiet,
                          absl::StrFormat("irqbalance %s: %s", effect, status.message()))};
}

absl::Status Irqbalance::TellAll(const CpuSet& quiet) {
  ASSIGN_OR_RETURN(const auto files, ListFolder(host().paths.host_root / "run/irqbalance"));
  absl::Status status;
  std::map<std::string, Instance> living;
  Json entries = Json::object();
  for (const std::filesystem::path& socket : files) {
    if (socket.extension() != ".sock") continue;
    const absl::Status told = Tell(socket, quiet);
    if (absl::IsNotFound(told)) continue;
    status.Update(told);
    const std::string name = socket.filename();
    living[name] = instances_[name];
    if (journal().entries().contains(name) && !(quiet.empty() && told.ok())) {
      entries[name] = journal().entries()[name];
    }
  }
  instances_ = std::move(living);
  status.Update(journal().Store(std::move(entries)));
  return status;
}

absl::Status Irqbalance::Tell(const std::filesystem::path& socket, const CpuSet& quiet) {
  const std::string name = socket.filename();
  Instance& instance = instances_[name];
  Json entries = journal().entries();
  if (instance.told == quiet || (quiet.empty() && !entries.contains(name))) return absl::OkStatus();
  if (entries.contains(name)) {
    instance.own_ban = CpuSet::Parse(TextAt(entries, name)).value_or(CpuSet());
  } else {
    if (!instance.own_ban) {
      ASSIGN_OR_RETURN(instance.own_ban, AskForBan(socket));
    }
    entries[name] = instance.own_ban->ToString();
    RETURN_IF_ERROR(journal().Store(std::move(entries)));
  }
  // NULL brings back its own configuration. It reads the list up to a space.
  const std::string ban = quiet.empty() ? "NULL" : (*instance.own_ban | quiet).ToString();
  RETURN_IF_ERROR(SendCommand(socket, "settings cpus " + ban + " ").status());
  instance.told = quiet;
  return absl::OkStatus();
}

}  // namespace dra_cpu::host
