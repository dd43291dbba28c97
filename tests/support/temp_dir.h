#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace dra_cpu::testing {

// A fresh folder, removed with all it holds. Its path is short enough for Unix sockets.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view relative) const { return path_ / relative; }

 private:
  std::filesystem::path path_;
};

// Writes a file and any missing folders above it, and returns its path.
std::filesystem::path WriteText(const std::filesystem::path& path, std::string_view text);

// A file's content; empty if it is missing.
std::string ReadText(const std::filesystem::path& path);

}  // namespace dra_cpu::testing
