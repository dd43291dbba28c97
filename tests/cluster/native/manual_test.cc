#include <algorithm>
#include <regex>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::cluster {
namespace {

// A page's fenced YAML blocks and the here-documents of its other blocks, without their indent.
Words YamlBlocks(const std::string& page) {
  const std::regex opening(R"(^( *)(```ya?ml|.*<<-? *['"]?([A-Z]+)\b.*)$)");
  Words blocks;
  std::string closing;
  size_t indent = 0;
  for (const std::string& line : Words(absl::StrSplit(page, '\n'))) {
    std::smatch match;
    if (!closing.empty()) {
      const std::string text = line.substr(std::min(indent, line.size()));
      if (text == closing) {
        closing.clear();
      } else {
        blocks.back() += text + "\n";
      }
    } else if (std::regex_match(line, match, opening)) {
      closing = match[3].matched ? match.str(3) : "```";
      indent = match.length(1);
      blocks.emplace_back();
    }
  }
  return blocks;
}

// Fragments have no kind, and the configuration files of Kubernetes' programs are not served.
bool IsApiObject(const std::string& block) {
  const std::string text = "\n" + block;
  const std::regex config_file(R"(\napiVersion: (\w+\.config\.k8s|kubeadm\.k8s|kind\.x-k8s)\.io)");
  return absl::StrContains(text, "\napiVersion:") && absl::StrContains(text, "\nkind:") &&
         !std::regex_search(text, config_file);
}

TEST_CASE("The API server accepts every object in the manual", "[api]") {
  std::vector<std::filesystem::path> pages = {SourcePath("README.md")};
  for (const auto& entry : std::filesystem::directory_iterator(SourcePath("docs"))) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  int examples = 0;
  for (const std::filesystem::path& page : pages) {
    for (const std::string& block : YamlBlocks(testing::ReadText(page))) {
      if (!IsApiObject(block)) continue;
      INFO(page << "\n" << block);
      CHECK_NOTHROW(
          Rig::Current().Kubectl({"apply", "--dry-run=server", "--filename=-"}, {.input = block}));
      ++examples;
    }
  }
  CHECK(examples > 0);
}

}  // namespace
}  // namespace dra_cpu::cluster
