#include "driver/cli/command.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "driver/base/yaml.h"

namespace dra_cpu::cli {

std::string NodeName(const Arguments& arguments, const Config& config) {
  if (!arguments.node_name.empty()) return arguments.node_name;
  if (!config.hostname_override.empty()) return config.hostname_override;
  const char* variable = std::getenv("NODE_NAME");
  return variable == nullptr ? "" : variable;
}

std::string OwnPodUid() {
  const char* variable = std::getenv("DRA_CPU_POD_UID");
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

std::string FreeOfTotal(int64_t free_bytes, int64_t total_bytes) {
  constexpr double kGi = 1 << 30;
  if (total_bytes == 0) return "-";
  if (total_bytes < int64_t{1} << 30)
    return absl::StrFormat("%d/%dMi", free_bytes >> 20, total_bytes >> 20);
  return absl::StrFormat("%.1f/%.1fGi", static_cast<double>(free_bytes) / kGi,
                         static_cast<double>(total_bytes) / kGi);
}

std::string DescribeBytes(int64_t bytes) {
  if (bytes < int64_t{1} << 30) return absl::StrFormat("%dMi", bytes >> 20);
  return absl::StrFormat("%.1fGi", static_cast<double>(bytes) / (1 << 30));
}

std::string Cell(const Json& value) {
  if (value.is_number()) return Dump(value);
  std::string text = TextAt(value);
  if (value.is_array()) {
    for (const Json& item : value) text += (text.empty() ? "" : ",") + Cell(item);
  }
  return text.empty() ? "-" : text;
}

std::string Counted(size_t count, std::string_view noun) {
  return absl::StrFormat("%d %s%s", count, noun, count == 1 ? "" : "s");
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
