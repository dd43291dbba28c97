#include "driver/base/yaml.h"

#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <array>
#include <map>
#include <sstream>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "driver/base/disk.h"
#include "driver/base/status.h"

namespace dra_cpu {
namespace {

constexpr int kMaxYamlDepth = 64;
constexpr int kMaxYamlValues = 200'000;
constexpr int kMaxYamlDocuments = 100;

// Stops oversized input while it is parsed, before a tree is built for it. Like the parser and
// CheckTree(), it reports by throwing yaml-cpp's exception, which LoadYaml() catches.
class SizeGuard : public YAML::EventHandler {
 public:
  // On a stray ',' the parser yields empty documents for ever.
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (++documents_ > kMaxYamlDocuments) {
      throw YAML::ParserException(mark, "stray punctuation, or too many documents");
    }
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t) override { Count(mark); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t) override { Count(mark); }
  void OnScalar(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                const std::string&) override {
    Count(mark);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {
    Enter(mark);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                  YAML::EmitterStyle::value) override {
    Enter(mark);
  }
  void OnSequenceEnd() override { Leave(); }
  void OnMapEnd() override { Leave(); }

  void Count(const YAML::Mark& mark) {
    if (++values_ > kMaxYamlValues) {
      throw YAML::ParserException(
          mark, absl::StrFormat("more than %d values, with aliases expanded", kMaxYamlValues));
    }
  }
  void Enter(const YAML::Mark& mark) {
    Count(mark);
    if (++depth_ > kMaxYamlDepth) {
      throw YAML::ParserException(mark, absl::StrFormat("nested more than %d deep", kMaxYamlDepth));
    }
  }
  void Leave() { --depth_; }

 private:
  int documents_ = 0;
  int depth_ = 0;
  int values_ = 0;
};

// Walks the tree as a reader would, through its aliases.
void CheckTree(const YAML::Node& node, SizeGuard& guard) {
  if (!node.IsMap() && !node.IsSequence()) return guard.Count(node.Mark());
  guard.Enter(node.Mark());
  std::map<std::string, int> line_of_key;
  for (const auto& entry : node) {
    if (node.IsSequence()) {
      CheckTree(entry, guard);
      continue;
    }
    const YAML::Mark mark = entry.first.Mark();
    if (!entry.first.IsScalar()) throw YAML::ParserException(mark, "a key must be plain text");
    const std::string& key = entry.first.Scalar();
    if (key == "<<") throw YAML::ParserException(mark, "write the keys out instead of using '<<'");
    if (const auto [first, added] = line_of_key.emplace(key, mark.line + 1); !added) {
      throw YAML::ParserException(
          mark, absl::StrFormat("\"%.80s\" is also set on line %d; keep one", key, first->second));
    }
    CheckTree(entry.second, guard);
  }
  guard.Leave();
}

// yaml-cpp decodes UTF-16 and byte-order marks itself, but knows no lone CR, and overlooks an
// unclosed quote when the text ends in a line break.
std::string Normalize(const std::string& text) {
  const bool wide = text.substr(0, 4).find('\0') != std::string::npos;
  if (wide) return text;
  return absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}}) + "\n#";
}

YAML::Node ParseOnlyDocument(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  for (SizeGuard guard; parser.HandleNextDocument(guard);) {
  }

  std::vector<YAML::Node> documents;
  for (const YAML::Node& document : YAML::LoadAll(text)) {
    if (!document.IsNull()) documents.push_back(document);
  }
  if (documents.empty()) return {};
  if (documents.size() > 1) {
    throw YAML::ParserException(documents[1].Mark(), "a second document starts here; keep one");
  }
  SizeGuard guard;
  CheckTree(documents[0], guard);
  return documents[0];
}

// The parser's messages do not mention what an editor or a web page slipped in unseen, and it often
// trips only a line later.
std::string HintAt(const std::string& text, int error_line) {
  std::istringstream lines(text);
  std::string line;
  for (int index = 0; index <= error_line && std::getline(lines, line); ++index) {
    if (index < error_line - 1) continue;
    const auto hint = [&](const char* what) {
      return absl::StrFormat("; line %d %s", index + 1, what);
    };
    const size_t indent = line.find_first_not_of(' ');
    if (indent == std::string::npos) continue;
    if (line[indent] == '\t') return hint("is indented with a tab: use spaces");
    if (line.starts_with("```")) return hint("is a Markdown fence: remove it");
    if (line.find("\u00A0") != std::string::npos)
      return hint("has a no-break space: use a plain one");
  }
  return "";
}

// Whether YAML 1.1 and 1.2 both read this text, unquoted, as a string.
bool IsPlainWord(const std::string& text) {
  static constexpr std::array<std::string_view, 9> kKeywords = {"y",   "n",    "yes",   "no",  "on",
                                                                "off", "true", "false", "null"};
  const auto harmless = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '/' || c == '-' || c == '_';
  };
  return !text.empty() && absl::ascii_isalpha(text[0]) && std::ranges::all_of(text, harmless) &&
         std::ranges::count(kKeywords, absl::AsciiStrToLower(text)) == 0;
}

void EmitText(YAML::Emitter& out, const std::string& text) {
  if (!IsPlainWord(text)) out << YAML::DoubleQuoted;
  out << text;
}

void Emit(YAML::Emitter& out, const Json& value) {
  if (value.is_structured() && value.empty()) out << YAML::Flow;
  if (value.is_object()) {
    out << YAML::BeginMap;
    for (const auto& [key, member] : value.items()) {
      EmitText(out, key);
      Emit(out, member);
    }
    out << YAML::EndMap;
  } else if (value.is_array()) {
    out << YAML::BeginSeq;
    for (const Json& item : value) Emit(out, item);
    out << YAML::EndSeq;
  } else if (value.is_string()) {
    EmitText(out, value.get_ref<const std::string&>());
  } else if (value.is_null()) {
    out << YAML::Null;
  } else {
    out << Dump(value);
  }
}

}  // namespace

absl::StatusOr<YAML::Node> LoadYaml(const std::filesystem::path& path, size_t max_bytes) {
  ASSIGN_OR_RETURN(const std::string saved, ReadFile(path, max_bytes));
  const std::string text = Normalize(saved);
  try {
    return ParseOnlyDocument(text);
  } catch (const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
      return Invalid("%s: a quote is still open at the end of the file; close it", path.string());
    }
    return Invalid("%s:%d: cannot read this YAML: %s%s", path.string(), error.mark.line + 1,
                   error.msg, HintAt(text, error.mark.line));
  }
}

std::string ToYaml(const Json& value) {
  YAML::Emitter out;
  Emit(out, value);
  return std::string(out.c_str(), out.size()) + "\n";
}

}  // namespace dra_cpu
