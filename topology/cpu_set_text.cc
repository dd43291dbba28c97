// CpuSet as text: cpulists and hexadecimal masks.
#include <charconv>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "topology/cpu_set.h"

namespace dra_cpu {
namespace {

constexpr int kDigitBits = 4;

// Some kernels end a sysfs file with a NUL byte.
std::string_view WithoutBlanks(std::string_view text) {
  constexpr std::string_view kBlanks(" \t\r\n\0", 5);
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) + 1 - first);
}

std::string Quoted(std::string_view text) {
  constexpr size_t kShown = 60;
  return absl::StrFormat("\"%s%s\"", absl::CHexEscape(std::string(text.substr(0, kShown))),
                         text.size() > kShown ? "..." : "");
}

absl::Status BadCpulist(std::string_view cpulist, std::string_view problem) {
  return absl::InvalidArgumentError(absl::StrFormat(
      "invalid cpulist %s: %s; write ids and ranges such as 0-3,8", Quoted(cpulist), problem));
}

absl::Status BadMask(std::string_view mask, std::string_view problem) {
  return absl::InvalidArgumentError(absl::StrFormat(
      "invalid CPU mask %s: %s; write hexadecimal digits such as 0x0F", Quoted(mask), problem));
}

absl::StatusOr<int> ParseId(std::string_view cpulist, std::string_view text) {
  text = WithoutBlanks(text);
  if (text.empty()) return BadCpulist(cpulist, "an id is missing");
  unsigned id = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), id);
  if (end != text.data() + text.size()) return BadCpulist(cpulist, Quoted(text) + " is not an id");
  if (error != std::errc() || id > CpuSet::kMaxParsedId) {
    return BadCpulist(cpulist, absl::StrFormat("%s is above the highest id allowed, %d",
                                               Quoted(text), CpuSet::kMaxParsedId));
  }
  return static_cast<int>(id);
}

}  // namespace

absl::StatusOr<CpuSet> CpuSet::Parse(std::string_view cpulist) {
  cpulist = WithoutBlanks(cpulist);
  CpuSet set;
  if (cpulist.empty()) return set;
  for (size_t start = 0; start <= cpulist.size();) {
    const std::string_view item = cpulist.substr(start, cpulist.find(',', start) - start);
    start += item.size() + 1;
    const size_t dash = item.find('-');
    const absl::StatusOr<int> first = ParseId(cpulist, item.substr(0, dash));
    if (!first.ok()) return first.status();
    const absl::StatusOr<int> last =
        dash == std::string_view::npos ? first : ParseId(cpulist, item.substr(dash + 1));
    if (!last.ok()) return last.status();
    if (*last < *first) {
      return BadCpulist(cpulist, absl::StrFormat("the range %d-%d runs backwards", *first, *last));
    }
    set.AddRange(*first, *last);
  }
  return set;
}

absl::StatusOr<CpuSet> CpuSet::ParseMask(std::string_view mask) {
  mask = WithoutBlanks(mask);
  const bool prefixed = mask.starts_with("0x") || mask.starts_with("0X");
  const std::string_view digits = mask.substr(prefixed ? 2 : 0);
  if (digits.empty()) return BadMask(mask, "it has no digits");
  if (digits.starts_with(',') || digits.ends_with(',') || digits.find(",,") != digits.npos) {
    return BadMask(mask, "a comma has no digits beside it");
  }
  CpuSet set;
  int id = 0;
  for (size_t i = digits.size(); i-- > 0;) {
    if (digits[i] == ',') continue;
    unsigned value = 0;
    if (std::from_chars(&digits[i], &digits[i] + 1, value, 16).ec != std::errc()) {
      return BadMask(mask, Quoted(digits.substr(i, 1)) + " is not a digit");
    }
    if (id > kMaxParsedId) {
      return BadMask(mask, absl::StrFormat("it is wider than the limit of %d bits", id));
    }
    for (; value != 0; value &= value - 1) set.Add(id + std::countr_zero(value));
    id += kDigitBits;
  }
  return set;
}

std::string CpuSet::ToString() const {
  std::string text;
  int first = -1;  // With `past`, the run of ids that is not written yet.
  int past = -1;
  const auto write_run = [&] {
    if (first < 0) return;
    absl::StrAppend(&text, text.empty() ? "" : ",", first);
    if (past - 1 > first) absl::StrAppend(&text, "-", past - 1);
  };
  for (const Word& word : words_) {
    // Adding its lowest bit carries through a word's first run, and so clears it.
    for (uint64_t bits = word.bits; bits != 0; bits &= bits + (bits & -bits)) {
      const int low = std::countr_zero(bits);
      const int start = word.index * kWordBits + low;
      if (start != past) {
        write_run();
        first = start;
      }
      past = start + std::countr_one(bits >> low);
    }
  }
  write_run();
  return text;
}

std::string CpuSet::ToMask(int width) const {
  const int bits = std::max({width, 1, empty() ? 0 : back() + 1});
  std::string text = "0x" + std::string((bits + kDigitBits - 1) / kDigitBits, '0');
  for (const Word& word : words_) {
    size_t position = text.size() - word.index * kWordBits / kDigitBits;
    for (uint64_t rest = word.bits; rest != 0; rest >>= kDigitBits) {
      text[--position] = "0123456789ABCDEF"[rest & 0xF];
    }
  }
  return text;
}

}  // namespace dra_cpu
