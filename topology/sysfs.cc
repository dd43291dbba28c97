#include "topology/sysfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <memory>

#include "absl/strings/str_format.h"

namespace dra_cpu::sysfs {
namespace {

constexpr size_t kMaxFileBytes = size_t{1} << 20;

template <typename Number>
std::optional<Number> WholeNumber(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<std::string> ReadAll(int fd) {
  std::string text;
  std::array<char, 4096> page;
  while (text.size() < kMaxFileBytes) {
    const ssize_t count = read(fd, page.data(), page.size());
    if (count < 0) return std::nullopt;
    if (count == 0) break;
    text.append(page.data(), count);
    // A line this short is a whole attribute, which saves most files their second read.
    if (text.size() < 256 && text.find('\n') == text.size() - 1) break;
  }
  return text;
}

std::vector<std::string> UnsortedNames(const std::string& dir) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(dir.c_str()), closedir);
  if (!stream) return names;
  while (const dirent* entry = readdir(stream.get())) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  return names;
}

}  // namespace

Tree::Tree(const std::string& host_root)
    : sys(std::filesystem::path(host_root) / "sys"),
      proc(std::filesystem::path(host_root) / "proc"),
      cpus(sys + "/devices/system/cpu"),
      nodes(sys + "/devices/system/node") {}

std::optional<std::string> Read(const std::string& path) {
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return std::nullopt;
  std::optional<std::string> text = ReadAll(fd);
  close(fd);
  if (text) text->erase(text->find_last_not_of(std::string_view(" \r\n\0", 4)) + 1);
  return text;
}

std::optional<int> ReadInt(const std::string& path) {
  return WholeNumber<int>(Read(path).value_or(""));
}

std::optional<int64_t> NumberAfter(std::string_view label, std::string_view text) {
  const size_t at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  const size_t start = text.find_first_not_of(" \t", at + label.size());
  if (start == std::string_view::npos) return std::nullopt;
  return WholeNumber<int64_t>(text.substr(start, text.find_first_of(" \n", start) - start));
}

absl::StatusOr<CpuSet> ReadSet(const std::string& dir, std::initializer_list<SetFile> files) {
  for (const SetFile& file : files) {
    const std::string path = dir + "/" + file.name;
    const std::optional<std::string> text = Read(path);
    if (!text) continue;
    absl::StatusOr<CpuSet> set =
        file.form == SetFile::kMask ? CpuSet::ParseMask(*text) : CpuSet::Parse(*text);
    if (set.ok()) return set;
    return absl::InvalidArgumentError(
        absl::StrFormat("%s: %s, or use a host root that holds the kernel's own sys/", path,
                        set.status().message()));
  }
  return CpuSet();
}

CpuSet ReadHint(const std::string& dir, std::initializer_list<SetFile> files) {
  return ReadSet(dir, files).value_or(CpuSet());
}

std::vector<std::string> List(const std::string& dir) {
  std::vector<std::string> names = UnsortedNames(dir);
  std::ranges::sort(names);
  return names;
}

CpuSet ListNumbered(const std::string& dir, std::string_view prefix) {
  CpuSet numbers;
  for (const std::string& name : UnsortedNames(dir)) {
    if (!name.starts_with(prefix)) continue;
    const auto number = WholeNumber<int>(std::string_view(name).substr(prefix.size()));
    if (number && *number >= 0 && *number <= CpuSet::kMaxParsedId) numbers.Add(*number);
  }
  return numbers;
}

std::string LinkTarget(const std::string& path) {
  std::error_code not_a_link;
  return std::filesystem::read_symlink(path, not_a_link);
}

}  // namespace dra_cpu::sysfs
