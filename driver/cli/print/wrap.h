// Fitting text to a terminal without dropping any of it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace dra_cpu::cli {

inline constexpr size_t kScreenWidth = 80;

using Rows = std::vector<std::vector<std::string>>;

// Lines of at most `width`, broken at a space, else a comma or slash. At least one line.
std::vector<std::string> Wrap(std::string_view text, size_t width);

// Makes rows of equal length fit PrintTable() to the screen: wide cells continue on further rows.
Rows FitToScreen(const Rows& rows);

}  // namespace dra_cpu::cli
