#include "driver/cli/command.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "driver/base/yaml.h"

namespace dra_cpu::cli {

std::string NodeName(const Arguments& arguments, const Config& config) {
  if (!arguments.node_name.empty()) return arguments.node_name;
  if (!config.hostname_override.empty()) return config.hostname_override;
  const char* variable = std::getenv("NODE_NAME");
  return variable == nullptr ? "" : variable;
}

void Print(std::ostream& out, Format format, const Json& document,
           const std::function<void()>& print_table) {
  switch (format) {
    case Format::kTable:
      return print_table();
    case Format::kJson:
      out << Dump(document, 2) << '\n';
      return;
    case Format::kYaml:
      out << ToYaml(document);
      return;
  }
}

void PrintTable(std::ostream& out, const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line.append(row[i]).append(widths[i] - row[i].size() + 2, ' ');
    }
    absl::StripTrailingAsciiWhitespace(&line);
    std::ranges::replace_if(line, absl::ascii_iscntrl, '?');
    out << line << '\n';
  }
}

}  // namespace dra_cpu::cli
