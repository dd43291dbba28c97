#include "driver/model/options.h"

#include <algorithm>
#include <type_traits>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "driver/base/status.h"

namespace dra_cpu::model {
namespace {

constexpr int kMaxCpusNamed = 16'384;  // Twice what Linux supports.

absl::Status ReadCpuset(const Json& value, ClaimOptions& to) {
  std::vector<std::pair<int, int>> ranges;
  int named = 0;
  for (const Json& part : value.is_array() ? value : Json::array({value})) {
    if (IsBlank(part)) continue;
    const std::vector<std::string> texts = absl::StrSplit(Spelling(part), ',');
    for (const std::string& text : texts) {
      ASSIGN_OR_RETURN(const CpuSet range, CpuSet::Parse(text));
      if (range.empty()) return Invalid("an id is missing; write ids and ranges such as 0-3,8");
      named += range.size();
      if (named > kMaxCpusNamed) {
        return Invalid("it names more than the limit of %d CPUs; list only those of the request",
                       kMaxCpusNamed);
      }
      ranges.emplace_back(range.front(), range.back());
    }
  }
  if (ranges.empty()) return absl::OkStatus();
  std::ranges::sort(ranges);  // A set grows cheaply only at its end.
  to.cpuset.emplace();
  for (const auto& [first, last] : ranges) *to.cpuset |= CpuSet::Range(first, last);
  return absl::OkStatus();
}

absl::Status ReadIdleLatency(const Json& value, ClaimOptions& to) {
  const std::string digits = Spelling(value);
  if (digits.size() > 7 || !std::ranges::all_of(digits, absl::ascii_isdigit)) {
    return Invalid("%.80s is not allowed; write whole microseconds, such as 10", Dump(value));
  }
  to.tuning.idle_latency_micros = std::stoi(digits);
  return absl::OkStatus();
}

absl::Status ReadWorkerThreads(const Json& value, ClaimOptions& to) {
  constexpr size_t kMostPatterns = 16;
  constexpr size_t kLongestPattern = 64;
  constexpr size_t kLongestName = 15;
  std::vector<std::string> patterns;
  for (const Json& part : value.is_array() ? value : Json::array({value})) {
    if (IsBlank(part)) continue;
    const std::string pattern(absl::StripAsciiWhitespace(TextAt(part)));
    if (pattern.empty() || pattern.size() > kLongestPattern || patterns.size() == kMostPatterns) {
      return Invalid("write up to %d names or patterns of up to %d characters, such as [\"io-*\"]",
                     kMostPatterns, kLongestPattern);
    }
    if (pattern.size() > kLongestName && pattern.find_first_of("*[") == std::string::npos) {
      return Invalid("Linux cuts a thread's name to %d characters; write \"%s\"", kLongestName,
                     pattern.substr(0, kLongestName));
    }
    patterns.push_back(pattern);
  }
  to.worker_threads = std::move(patterns);
  return absl::OkStatus();
}

// Where a row's field is: in the options themselves, or in their `tuning`.
template <typename Owner, typename Options>
auto& OwnerIn(Options& options) {
  if constexpr (std::is_same_v<Owner, Tuning>) {
    return options.tuning;
  } else {
    return options;
  }
}

// Completes `option` as one that takes a word. The words stand for `values`; without any, for
// themselves, or for the enumerators in their order.
template <typename T, typename Owner>
Option OneOf(T Owner::* field, Option option, std::vector<T> values = {}) {
  const std::vector<std::string>& words = option.words;
  for (size_t i = values.size(); i < words.size(); ++i) {
    if constexpr (std::is_same_v<T, std::string>) {
      values.push_back(words[i]);
    } else {
      values.push_back(static_cast<T>(i));
    }
  }
  option.read = [=](const Json& value, ClaimOptions& to) {
    const auto word = std::ranges::find(words, Spelling(value));
    if (word == words.end()) {
      return Invalid("%.80s is not allowed; use %s", Dump(value), absl::StrJoin(words, " or "));
    }
    OwnerIn<Owner>(to).*field = values[word - words.begin()];
    return absl::OkStatus();
  };
  option.write = [=](const ClaimOptions& from) {
    const T& value = OwnerIn<Owner>(from).*field;
    if (value == Owner().*field) return Json();
    const std::string& word =
        words.at(std::find(values.begin(), values.end(), value) - values.begin());
    return word == "true" || word == "false" ? Json(word == "true") : Json(word);
  };
  return option;
}

absl::Status ApplyKey(const std::string& key, const Json& value, ClaimOptions& to) {
  std::vector<std::string> keys;
  for (const Option& option : AllOptions()) {
    if (option.key == key) return IsBlank(value) ? absl::OkStatus() : option.read(value, to);
    keys.push_back(option.key);
  }
  return Invalid("unknown parameter; the known ones are %s and %s",
                 absl::StrJoin(keys.begin(), keys.end() - 1, ", "), keys.back());
}

}  // namespace

const std::vector<Option>& AllOptions() {
  using O = ClaimOptions;
  constexpr const char* kAny = Option::kAnyValue;
  static const std::vector<Option> options = {
      OneOf(&O::align, {.key = "align", .words = {"true", "false"}, .stored = false},
            {true, false}),
      OneOf(&O::cache, {"cache", {"any", "whole"}, "whole"}),
      OneOf(&O::core_type, {"coreType", {"any", "performance", "efficiency"}}),
      OneOf(&O::cores, {"cores", {"any", "whole"}, "whole"}),
      {.key = "cpuset",
       .fixed_by = kAny,
       .stored = false,
       .read = ReadCpuset,
       .write = [](const O& from) { return from.cpuset ? Json(from.cpuset->ToString()) : Json(); }},
      OneOf(&Tuning::energy_preference,
            {"energyPreference",
             {"performance", "balance_performance", "balance_power", "power"},
             kAny}),
      OneOf(&Tuning::governor,
            {"governor",
             {"performance", "powersave", "schedutil", "ondemand", "conservative"},
             kAny}),
      {.key = "idleLatencyMicros",
       .fixed_by = kAny,
       .read = ReadIdleLatency,
       .write =
           [](const O& from) {
             const std::optional<int64_t>& micros = from.tuning.idle_latency_micros;
             return micros ? Json(*micros) : Json();
           }},
      OneOf(&O::isolation, {"isolated", {"avoid", "prefer", "require"}, "require"}),
      OneOf(&O::lend, {"lend", {"true", "false"}}, {true, false}),
      OneOf(&O::local_memory,
            {.key = "memory", .words = {"any", "local"}, .fixed_by = "local", .stored = false}),
      OneOf(&O::movable, {.key = "movable", .words = {"true", "false"}, .stored = false},
            {true, false}),
      OneOf(&Tuning::quiet, {"quiet", {"true", "false"}, "true"}, {true, false}),
      OneOf(&O::sharing, {"shared", {"auto", "always", "never"}, "always"}),
      OneOf(&O::spread, {"spread", {"none", "numa"}}),
      OneOf(&O::one_thread, {"threads", {"all", "one"}, "one"}),
      {.key = "workerThreads", .read = ReadWorkerThreads, .write = [](const O& from) {
         return from.worker_threads.empty() ? Json() : Json(from.worker_threads);
       }}};
  return options;
}

ClaimOptions KeptByGrant(ClaimOptions options) {
  CopyPlacement(ClaimOptions(), options);
  options.movable = options.align = true;
  options.cpuset.reset();
  return options;
}

std::string FixedBy(const ClaimOptions& options) {
  for (const Option& option : AllOptions()) {
    const Json value = option.write(options);
    if (value.is_null()) continue;
    if (option.fixed_by != Option::kAnyValue && option.fixed_by != Spelling(value)) continue;
    return option.words.empty() ? option.key : option.key + ": " + Spelling(value);
  }
  return "";
}

absl::Status ApplyCpuConfig(const Json& config, ClaimOptions& to) {
  if (IsBlank(config)) return absl::OkStatus();
  if (!config.is_object()) return Invalid("cpuConfig must be a mapping, such as {movable: false}");
  ClaimOptions alone;
  for (const auto& [key, value] : config.items()) {
    RETURN_IF_ERROR(Within(absl::StrFormat("cpuConfig.%.80s", key), ApplyKey(key, value, to)));
    RETURN_IF_ERROR(ApplyKey(key, value, alone));
  }
  // Only within one entry: a claim may well fix itself in place in a class that says otherwise.
  if (!IsBlank(At(config, "movable")) && alone.movable && !FixedBy(alone).empty()) {
    return Invalid(
        "cpuConfig has `movable: true` and `%s`, which fixes the CPUs in place; remove one",
        FixedBy(alone));
  }
  return absl::OkStatus();
}

std::string Spelling(const Json& value) {
  if (!value.is_string()) return Dump(value);
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(value.get_ref<const std::string&>()));
}

bool IsBlank(const Json& value) {
  return value.is_string() ? Spelling(value).empty() : value.empty();
}

}  // namespace dra_cpu::model
