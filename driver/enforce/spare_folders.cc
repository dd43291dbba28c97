#include "driver/enforce/spare_folders.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::enforce {
namespace {

// Beyond one for each claim: how many holders can restart while the disk does not answer.
constexpr size_t kExtraSpares = 16;

}  // namespace

absl::Status SpareFolders::Restock(size_t claim_count) {
  for (size_t count = spares_.Get().size(); count < claim_count + kExtraSpares; ++count) {
    std::error_code ignored;  // mkdtemp() fails too.
    create_directories(parent_, ignored);
    std::string folder = parent_ / "XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) {
      return absl::ErrnoToStatus(errno, "cannot make a folder in " + parent_.native());
    }
    RETURN_IF_ERROR(SetMode(folder, 0755));
    spares_.Update([&](auto& spares) { spares.push_back(folder); });
  }
  return absl::OkStatus();
}

std::string SpareFolders::Take(const plan::Split& split) {
  std::string folder;
  spares_.Update([&](auto& spares) {
    if (spares.empty()) return;
    folder = spares.back();
    spares.pop_back();
  });
  if (!folder.empty()) unfilled_.Update([&](Taken& unfilled) { unfilled[folder] = split; });
  return folder;
}

std::set<std::string> SpareFolders::Check() {
  std::set<std::string> present;
  for (const std::string& folder : spares_.Get()) {
    if (std::error_code unknown; std::filesystem::exists(folder, unknown)) present.insert(folder);
  }
  spares_.Update([&](auto& spares) {
    std::erase_if(spares, [&](const std::string& folder) { return !present.contains(folder); });
  });
  return present;
}

absl::Status SetMode(const std::filesystem::path& path, mode_t mode) {
  if (chmod(path.c_str(), mode) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot set the mode of " + path.native());
}

}  // namespace dra_cpu::enforce
