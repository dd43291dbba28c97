// A fixed amount of disk, network and CPU work for the emulated node's host. Each CPU gets a worker
// that tries to pin itself there, as some daemons do.
#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <string>
#include <tuple>

namespace {

constexpr int kRounds = 20;
constexpr ssize_t kBlockBytes = 4096;

// The gateway refuses it: one packet out, and one in.
void KnockAt(const char* gateway) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(9)};
  inet_pton(AF_INET, gateway, &address.sin_addr);
  const int connection = socket(AF_INET, SOCK_STREAM, 0);
  std::ignore = connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof address);
  close(connection);
}

bool Work(int cpu, const char* gateway, const char* disk_path, const std::string& file_path) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  sched_setaffinity(0, sizeof one, &one);  // Refused for a quiet CPU.
  alignas(kBlockBytes) std::array<char, kBlockBytes> block{};
  const int disk = open(disk_path, O_RDONLY | O_DIRECT);
  const int file = open(file_path.c_str(), O_WRONLY | O_CREAT, 0600);
  for (int round = 0; round < kRounds; ++round) {
    KnockAt(gateway);
    if (pread(disk, block.data(), kBlockBytes, kBlockBytes * round) != kBlockBytes ||
        write(file, block.data(), kBlockBytes) != kBlockBytes) {
      return false;
    }
    if (round % 5 == 0) syncfs(file);  // Wakes the unbound writeback workers.
    usleep(5000);
  }
  return unlink(file_path.c_str()) == 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("usage: noise_load GATEWAY DISK_TO_READ FILE_TO_WRITE\n", stderr);
    return 2;
  }
  for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); ++cpu) {
    if (fork() != 0) continue;
    if (Work(cpu, argv[1], argv[2], argv[3] + std::to_string(cpu))) return 0;
    std::perror("noise_load");
    return 1;
  }
  bool failed = false;
  for (int status = 0; wait(&status) > 0;) failed |= status != 0;
  return failed ? 1 : 0;
}
