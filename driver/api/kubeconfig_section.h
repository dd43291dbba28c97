#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/base/json.h"

namespace dra_cpu::api {

// A value in a kubeconfig, which knows its file and line. A missing or null value reads as empty.
// So does a mistyped one, and the first of those is kept as the whole file's status().
class Section {
 public:
  static absl::StatusOr<Section> Load(const std::filesystem::path& path);

  // Assigning to a YAML::Node would overwrite the tree it refers to.
  Section(const Section&) = default;
  Section& operator=(const Section&) = delete;

  Section operator[](const std::string& key) const;
  std::vector<Section> Items() const;

  bool empty() const;
  std::string Text() const;  // Without blanks around it.
  std::string ExactText() const;
  bool Flag() const;
  std::string Base64() const;
  std::filesystem::path Path() const;  // A relative one starts at the file's folder.
  Json ToJson() const;

  // "<file>:<line>: <problem>"
  absl::Status Error(std::string_view problem) const;
  absl::Status status() const { return file_->status; }

 private:
  struct File {
    std::filesystem::path path;
    absl::Status status;
  };

  Section(std::shared_ptr<File> file, const YAML::Node& node, std::string key, int line);
  bool Is(YAML::NodeType::value type, std::string_view description) const;
  void Expected(std::string_view description) const;

  std::shared_ptr<File> file_;
  YAML::Node node_;
  std::string key_;
  int line_;
};

}  // namespace dra_cpu::api
