// Reading sysfs and procfs. Not installed. Paths are strings because thousands are built at
// start-up.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "topology/cpu_set.h"

namespace dra_cpu::sysfs {

// Where things are below one host root. None ends in a slash.
struct Tree {
  explicit Tree(const std::string& host_root);

  std::string Cpu(int id) const { return cpus + "/cpu" + std::to_string(id); }
  std::string Node(int id) const { return nodes + "/node" + std::to_string(id); }

  std::string sys;
  std::string proc;
  std::string cpus;
  std::string nodes;
};

// A file's text without trailing blanks and NUL bytes; unset if it cannot be read.
std::optional<std::string> Read(const std::string& path);

std::optional<int> ReadInt(const std::string& path);

// The number that follows `label` in `text`, as in "MemTotal:  1024 kB".
std::optional<int64_t> NumberAfter(std::string_view label, std::string_view text);

struct SetFile {
  const char* name;
  enum { kList, kMask } form = kList;
};

// Reads the first of `files` that `dir` has. Gives the empty set if there is none, and an error
// that names the file if it is malformed.
absl::StatusOr<CpuSet> ReadSet(const std::string& dir, std::initializer_list<SetFile> files);

// The same for a set that is only a hint: malformed reads as empty.
CpuSet ReadHint(const std::string& dir, std::initializer_list<SetFile> files);

// The sorted names in a folder; none if it cannot be read.
std::vector<std::string> List(const std::string& dir);

// The numbers N of the entries named `prefix`N.
CpuSet ListNumbered(const std::string& dir, std::string_view prefix);

// Where a symbolic link points, as written; empty if `path` is not one.
std::string LinkTarget(const std::string& path);

}  // namespace dra_cpu::sysfs
