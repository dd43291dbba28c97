// A mount point cannot be made in a read-only volume, and a mount without one stops its container.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dra_cpu::model {

struct Volume {
  std::string path;  // In the container.
  bool read_only = false;

  friend bool operator==(const Volume&, const Volume&) = default;
};

// Whether `path` is `folder`, or lies in it. In most images /var/run is a link to /run.
bool IsWithin(std::string_view path, std::string_view folder);

// Whether the innermost volume above `path` is read-only.
bool IsInReadOnlyVolume(const std::vector<Volume>& volumes, std::string_view path);

}  // namespace dra_cpu::model
