#include "driver/api/kubeconfig_section.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "driver/base/status.h"
#include "driver/base/yaml.h"

namespace dra_cpu::api {
namespace {

constexpr size_t kMaxKubeconfigBytes = size_t{16} << 20;

Json JsonOfYaml(const YAML::Node& node) {
  if (node.IsNull()) return nullptr;
  if (node.IsScalar()) {
    const bool quoted = node.Tag() == "!";
    const absl::StatusOr<Json> typed = ParseJson(node.Scalar());
    return !quoted && typed.ok() ? *typed : Json(node.Scalar());
  }
  Json result = node.IsMap() ? Json::object() : Json::array();
  for (const auto& entry : node) {
    if (node.IsMap()) {
      result[entry.first.Scalar()] = JsonOfYaml(entry.second);
    } else {
      result.push_back(JsonOfYaml(entry));
    }
  }
  return result;
}

}  // namespace

absl::StatusOr<Section> Section::Load(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const YAML::Node root, LoadYaml(path, kMaxKubeconfigBytes));
  return Section(std::make_shared<File>(File{.path = path}), root, "a kubeconfig", 1);
}

Section::Section(std::shared_ptr<File> file, const YAML::Node& node, std::string key, int line)
    : file_(std::move(file)), node_(node), key_(std::move(key)), line_(line) {}

Section Section::operator[](const std::string& key) const {
  if (Is(YAML::NodeType::Map, "a map of keys and values")) {
    for (const auto& entry : node_) {
      if (entry.first.Scalar() == key)
        return {file_, entry.second, key, entry.first.Mark().line + 1};
    }
  }
  return {file_, YAML::Node(), key, line_};
}

std::vector<Section> Section::Items() const {
  std::vector<Section> items;
  if (!Is(YAML::NodeType::Sequence, "a list")) return items;
  for (const YAML::Node& item : node_) {
    items.push_back({file_, item, "an item of " + key_, item.Mark().line + 1});
  }
  return items;
}

bool Section::empty() const {
  return node_.IsScalar() ? node_.Scalar().empty() : node_.size() == 0;
}

std::string Section::Text() const { return std::string(absl::StripAsciiWhitespace(ExactText())); }

std::string Section::ExactText() const {
  return Is(YAML::NodeType::Scalar, "a single value") ? node_.Scalar() : std::string();
}

bool Section::Flag() const {
  bool flag = false;
  if (!empty() && !YAML::convert<bool>::decode(node_, flag)) Expected("true or false");
  return flag;
}

std::string Section::Base64() const {
  std::string decoded;
  if (!absl::Base64Unescape(Text(), &decoded)) Expected("in base64");
  return decoded;
}

std::filesystem::path Section::Path() const {
  const std::string text = Text();
  if (text.empty()) return {};
  return (file_->path.has_parent_path() ? file_->path.parent_path() : ".") / text;
}

Json Section::ToJson() const { return JsonOfYaml(node_); }

absl::Status Section::Error(std::string_view problem) const {
  // A mistyped value reads as empty, which is the likely cause of any later problem.
  RETURN_IF_ERROR(status());
  return Invalid("%s:%d: %s", file_->path.string(), line_, problem);
}

bool Section::Is(YAML::NodeType::value type, std::string_view description) const {
  if (node_.Type() == type) return true;
  if (!empty()) Expected(description);
  return false;
}

void Section::Expected(std::string_view description) const {
  file_->status = Error(absl::StrFormat("%s must be %s", key_, description));
}

}  // namespace dra_cpu::api
