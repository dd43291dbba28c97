#include "driver/enforce/host/irqbalance.h"

#include <sys/socket.h>

#include <array>
#include <mutex>
#include <thread>

#include "driver/base/unique_fd.h"
#include "driver/enforce/host/host.h"
#include "tests/driver/host/host_tree.h"
#include "tests/support/listener.h"

namespace dra_cpu::testing {
namespace {

// Takes irqbalance's two commands. Its configuration bans CPUs 14-15.
class FakeIrqbalance {
 public:
  explicit FakeIrqbalance(const HostTree& tree) {
    std::filesystem::create_directories(tree.dir / "run/irqbalance");
    listener_ = ListenAt(tree.dir / "run/irqbalance/irqbalance1.sock", 8);
    thread_ = std::jthread([this] {
      while (ServeOne()) continue;
    });
  }
  ~FakeIrqbalance() { shutdown(listener_.get(), SHUT_RDWR); }

  bool ComesToBan(std::string_view cpulist) {
    return Eventually([&] {
      const std::lock_guard lock(mutex_);
      return ban_.ToString() == cpulist;
    });
  }

 private:
  bool ServeOne() {
    const UniqueFd connection(accept(listener_.get(), nullptr, nullptr));
    if (!connection.valid()) return false;
    std::array<char, 512> buffer{};
    recv(connection.get(), buffer.data(), buffer.size() - 1, 0);
    std::string command = buffer.data();
    const std::lock_guard lock(mutex_);
    if (command == "setup") {
      const std::string answer = "SLEEP 10 BANNED " + host::KernelMask(ban_);
      send(connection.get(), answer.data(), answer.size(), MSG_NOSIGNAL);
    } else {
      command.erase(0, std::string_view("settings cpus ").size());
      ban_ = command == "NULL " ? own_ban_ : CpuSet::Parse(command).value_or(CpuSet());
    }
    return true;
  }

  const CpuSet own_ban_ = {14, 15};
  UniqueFd listener_;
  std::mutex mutex_;
  CpuSet ban_ = own_ban_;
  std::jthread thread_;
};

TEST_CASE("irqbalance keeps its own ban, and loses ours, whichever daemon ends the claim") {
  HostTree tree;
  FakeIrqbalance irqbalance(tree);
  host::Irqbalance first(tree.host());
  CHECK(tree.Reconcile(first, {{"2-3", kQuiet}}) == "");
  CHECK(irqbalance.ComesToBan("2-3,14-15"));

  host::Irqbalance after_kill(tree.host());
  host::Irqbalance& next = GENERATE(true, false) ? first : after_kill;
  if (GENERATE(true, false)) {
    CHECK(tree.Reconcile(next, {{"4-5", kQuiet}}) == "");
    CHECK(irqbalance.ComesToBan("4-5,14-15"));
  }
  CHECK(tree.Reconcile(next, {}) == "");
  CHECK(irqbalance.ComesToBan("14-15"));
  CHECK_FALSE(tree.HasJournal());
}

}  // namespace
}  // namespace dra_cpu::testing
