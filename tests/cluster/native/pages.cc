#include "tests/cluster/native/pages.h"

#include <algorithm>
#include <regex>

#include "absl/strings/str_split.h"
#include "tests/support/checks.h"

namespace dra_cpu::e2e {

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

std::string Excerpt(const std::string& text, const std::string& from, const std::string& to) {
  const size_t start = text.find(from);
  REQUIRE(start != std::string::npos);
  return text.substr(start, text.find(to, start) - start);
}

std::string Commands(const std::string& text) {
  std::string script;
  for (const std::string& part : Words(absl::StrSplit(text, "```"))) {
    if (part.starts_with("console\n")) script += part.substr(part.find('\n'));
  }
  return script;
}

}  // namespace dra_cpu::e2e
