#include "driver/cli/print/wrap.h"

#include <algorithm>
#include <numeric>

namespace dra_cpu::cli {
namespace {

std::vector<size_t> FittedWidths(const Rows& rows) {
  constexpr size_t kGap = 2;
  std::vector<size_t> widths(rows.front().size(), 1);
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::clamp(row[i].size(), widths[i], kScreenWidth);
    }
  }
  const size_t room = kScreenWidth - kGap * (widths.size() - 1);
  while (std::reduce(widths.begin(), widths.end()) > room) --*std::ranges::max_element(widths);
  return widths;
}

}  // namespace

std::vector<std::string> Wrap(std::string_view text, size_t width) {
  std::vector<std::string> lines;
  while (text.size() > width) {
    size_t length = text.rfind(' ', width);
    if (length == std::string_view::npos) {
      const size_t mark = text.find_last_of(",/", width - 1);
      length = mark == std::string_view::npos ? width : mark + 1;
    }
    lines.emplace_back(text.substr(0, length));
    text.remove_prefix(text[length] == ' ' ? length + 1 : length);
  }
  if (!text.empty() || lines.empty()) lines.emplace_back(text);
  return lines;
}

Rows FitToScreen(const Rows& rows) {
  const std::vector<size_t> widths = FittedWidths(rows);
  Rows fitted;
  for (const auto& row : rows) {
    const size_t top = fitted.size();
    for (size_t column = 0; column < row.size(); ++column) {
      size_t at = top;
      for (std::string& line : Wrap(row[column], widths[column])) {
        if (at == fitted.size()) fitted.emplace_back(row.size());
        fitted[at++][column] = std::move(line);
      }
    }
  }
  return fitted;
}

}  // namespace dra_cpu::cli
