#include "driver/claims/parameters.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "driver/base/names.h"
#include "driver/base/status.h"

namespace dra_cpu::claims {
namespace {

// Each of a claim's 32 results reads its entries anew, and a range costs as much as it is wide.
constexpr size_t kMaxParameterBytes = size_t{64} << 10;
constexpr int kMaxCpusNamed = 16'384;  // Twice what Linux supports.

// YAML authors write both true and "True", and both 4 and "4".
std::string Spelling(const Json& value) {
  if (!value.is_string()) return Dump(value);
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(value.get_ref<const std::string&>()));
}

// What a template leaves where it has no value: null, "", [] or {}. It sets nothing.
bool IsBlank(const Json& value) {
  return value.is_string() ? Spelling(value).empty() : value.empty();
}

absl::Status ReadCpuset(const Json& value, Parameters& to) {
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

absl::Status ReadIdleLatency(const Json& value, Parameters& to) {
  const std::string digits = Spelling(value);
  if (digits.size() > 7 || !std::ranges::all_of(digits, absl::ascii_isdigit)) {
    return Invalid("%.80s is not allowed; write whole microseconds, such as 10", Dump(value));
  }
  to.tuning.idle_latency_micros = std::stoi(digits);
  return absl::OkStatus();
}

// How one key of cpuConfig is read.
struct KeyReader {
  std::vector<std::string> examples;
  std::function<absl::Status(const Json& value, Parameters& to)> read;
};

template <typename T>
T& FieldOf(Parameters& parameters, T Parameters::* field) {
  return parameters.*field;
}

template <typename T>
T& FieldOf(Parameters& parameters, T state::Tuning::* field) {
  return parameters.tuning.*field;
}

template <typename T, typename Owner>
KeyReader OneOf(T Owner::* field, const std::vector<std::pair<std::string, T>>& choices) {
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& [word, choice] : choices) words.push_back(word);
  return {words, [=](const Json& value, Parameters& to) {
            const auto word = std::ranges::find(words, Spelling(value));
            if (word == words.end()) {
              return Invalid("%.80s is not allowed; use %s", Dump(value),
                             absl::StrJoin(words, " or "));
            }
            FieldOf(to, field) = choices[word - words.begin()].second;
            return absl::OkStatus();
          }};
}

// For a word that goes to the kernel as it is.
KeyReader OneOfWords(std::string state::Tuning::* field, const std::vector<std::string>& words) {
  std::vector<std::pair<std::string, std::string>> choices;
  choices.reserve(words.size());
  for (const std::string& word : words) choices.emplace_back(word, word);
  return OneOf(field, choices);
}

// The chart's mistakes-policy.yaml must know each key and word too, or it refuses them.
const std::map<std::string, KeyReader>& KeyReaders() {
  using allocator::Cache, allocator::Cores, allocator::CoreType, allocator::Isolation,
      allocator::Spread, state::Sharing;
  static const std::map<std::string, KeyReader> readers = {
      {"align", OneOf(&Parameters::align, {{"true", true}, {"false", false}})},
      {"cache", OneOf(&Parameters::cache, {{"any", Cache::kAny}, {"whole", Cache::kWhole}})},
      {"coreType", OneOf(&Parameters::core_type, {{"any", CoreType::kAny},
                                                  {"performance", CoreType::kPerformance},
                                                  {"efficiency", CoreType::kEfficiency}})},
      {"cores", OneOf(&Parameters::cores, {{"any", Cores::kAny}, {"whole", Cores::kWhole}})},
      {"cpuset", {{"4-7"}, ReadCpuset}},
      {"energyPreference",
       OneOfWords(&state::Tuning::energy_preference,
                  {"performance", "balance_performance", "balance_power", "power"})},
      {"governor", OneOfWords(&state::Tuning::governor, {"performance", "powersave", "schedutil",
                                                         "ondemand", "conservative"})},
      {"idleLatencyMicros", {{"10"}, ReadIdleLatency}},
      {"isolated", OneOf(&Parameters::isolated, {{"avoid", Isolation::kAvoid},
                                                 {"prefer", Isolation::kPrefer},
                                                 {"require", Isolation::kRequire}})},
      {"memory", OneOf(&Parameters::local_memory, {{"any", false}, {"local", true}})},
      {"movable", OneOf(&Parameters::movable, {{"true", true}, {"false", false}})},
      {"quiet", OneOf(&state::Tuning::quiet, {{"true", true}, {"false", false}})},
      {"shared",
       OneOf(&Parameters::shared,
             {{"auto", Sharing::kAuto}, {"always", Sharing::kAlways}, {"never", Sharing::kNever}})},
      {"spread", OneOf(&Parameters::spread, {{"none", Spread::kNone}, {"numa", Spread::kNuma}})},
      {"threads", OneOf(&Parameters::one_thread, {{"all", false}, {"one", true}})}};
  return readers;
}

absl::Status ApplyKey(const std::string& key, const Json& value, Parameters& to) {
  if (const auto known = KeyReaders().find(key); known != KeyReaders().end()) {
    return IsBlank(value) ? absl::OkStatus() : known->second.read(value, to);
  }
  std::vector<std::string> keys;
  for (const auto& [name, reader] : KeyReaders()) keys.push_back(name);
  return Invalid("unknown parameter; the known ones are %s and %s",
                 absl::StrJoin(keys.begin(), keys.end() - 1, ", "), keys.back());
}

// The parameter, other than `movable`, that holds a claim in place; null if none does.
const char* Anchor(const Parameters& parameters) {
  if (parameters.cpuset) return "cpuset";
  if (parameters.cores == allocator::Cores::kWhole) return "cores: whole";
  if (parameters.isolated == allocator::Isolation::kRequire) return "isolated: require";
  if (parameters.shared == state::Sharing::kAlways) return "shared: always";
  if (parameters.local_memory) return "memory: local";
  if (parameters.cache == allocator::Cache::kWhole) return "cache: whole";
  if (parameters.one_thread) return "threads: one";
  if (parameters.tuning.quiet) return "quiet: true";
  if (parameters.tuning.idle_latency_micros) return "idleLatencyMicros";
  if (!parameters.tuning.governor.empty()) return "governor";
  if (!parameters.tuning.energy_preference.empty()) return "energyPreference";
  return nullptr;
}

absl::Status ApplyCpuConfig(const Json& config, Parameters& to) {
  if (IsBlank(config)) return absl::OkStatus();
  if (!config.is_object()) return Invalid("cpuConfig must be a mapping, such as {movable: false}");
  Parameters alone;
  for (const auto& [key, value] : config.items()) {
    RETURN_IF_ERROR(Within(absl::StrFormat("cpuConfig.%.80s", key), ApplyKey(key, value, to)));
    RETURN_IF_ERROR(ApplyKey(key, value, alone));
  }
  // Only within one entry: a claim may well fix itself in place in a class that says `movable:
  // true`.
  if (!IsBlank(At(config, "movable")) && alone.movable && Anchor(alone)) {
    return Invalid(
        "cpuConfig has `movable: true` and `%s`, which fixes the CPUs in place; remove one",
        Anchor(alone));
  }
  return absl::OkStatus();
}

absl::Status ApplyEntry(const Json& parameters, Parameters& to) {
  if (IsBlank(parameters)) return absl::OkStatus();
  if (!parameters.is_object()) return Invalid("they must be a mapping that holds cpuConfig");
  for (const auto& [key, value] : parameters.items()) {
    if (key == "cpuConfig") {
      RETURN_IF_ERROR(ApplyCpuConfig(value, to));
    } else if (key != "apiVersion") {
      return Invalid(
          "unknown key \"%.80s\"; only apiVersion and cpuConfig go here, and the "
          "options go under cpuConfig",
          key);
    } else if (!IsBlank(value) && Spelling(value) != "v1alpha1") {
      return Invalid("apiVersion %.80s is not known; use v1alpha1", Dump(value));
    }
  }
  return absl::OkStatus();
}

bool IsOurs(const Json& entry) { return TextAt(entry, "opaque", "driver") == kDriverName; }

}  // namespace

bool AppliesTo(const Json& entry, std::string_view request) {
  const Json& requests = At(entry, "requests");
  const std::string_view parent = request.substr(0, request.find('/'));
  return requests.empty() || std::ranges::any_of(requests, [&](const Json& name) {
           return TextAt(name) == request || TextAt(name) == parent;
         });
}

absl::Status CheckParameterSize(const Json& configs) {
  size_t bytes = 0;
  for (const Json& entry : configs) {
    if (IsOurs(entry)) bytes += Dump(At(entry, "opaque", "parameters")).size();
  }
  if (bytes <= kMaxParameterBytes) return absl::OkStatus();
  return Invalid(
      "its parameters for %s take %d bytes, over the limit of %d KiB; remove repeated entries, and "
      "write each cpuset as ranges",
      kDriverName, bytes, kMaxParameterBytes >> 10);
}

std::map<std::string, std::vector<std::string>> ExampleValues() {
  std::map<std::string, std::vector<std::string>> examples;
  for (const auto& [key, reader] : KeyReaders()) examples[key] = reader.examples;
  return examples;
}

bool Parameters::fixed() const { return !movable || Anchor(*this) != nullptr; }

absl::StatusOr<Parameters> ParametersFor(const Json& configs, std::string_view request) {
  Parameters parameters;
  for (const bool from_class : {true, false}) {
    for (const Json& entry : configs) {
      if ((TextAt(entry, "source") == "FromClass") != from_class) continue;
      if (!IsOurs(entry) || !AppliesTo(entry, request)) continue;
      RETURN_IF_ERROR(Within(from_class ? "the DeviceClass's parameters" : "the claim's parameters",
                             ApplyEntry(At(entry, "opaque", "parameters"), parameters)));
    }
  }
  if (parameters.cpuset && parameters.spread == allocator::Spread::kNuma) {
    return Invalid("`cpuset` names the CPUs, so `spread: numa` cannot choose them; remove one");
  }
  return parameters;
}

}  // namespace dra_cpu::claims
