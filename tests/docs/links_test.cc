#include <algorithm>
#include <filesystem>
#include <regex>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tests/support/checks.h"
#include "tests/support/temp_dir.h"

namespace dra_cpu {
namespace {

namespace fs = std::filesystem;
using Texts = std::vector<std::string>;

fs::path Top() { return DRA_CPU_SOURCE_DIR; }

// A page's lines, without its fenced blocks.
Texts ProseOf(const fs::path& page) {
  Texts prose;
  bool fenced = false;
  for (const std::string& line : Texts(absl::StrSplit(testing::ReadText(page), '\n'))) {
    if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "```")) fenced = !fenced;
    if (!fenced) prose.push_back(line);
  }
  return prose;
}

// The anchors that GitHub gives a page's headings.
std::set<std::string> AnchorsOf(const fs::path& page) {
  static const std::regex dropped("^#+ |[^a-z0-9 _-]");
  std::set<std::string> anchors;
  for (const std::string& line : ProseOf(page)) {
    if (!line.starts_with('#')) continue;
    const std::string words = std::regex_replace(absl::AsciiStrToLower(line), dropped, "");
    anchors.insert(absl::StrReplaceAll(words, {{" ", "-"}}));
  }
  return anchors;
}

// The first group of each match.
Texts Matches(const Texts& lines, const std::regex& pattern, const std::string& telltale) {
  Texts found;
  for (const std::string& line : lines) {
    if (!absl::StrContains(line, telltale)) continue;  // std::regex is slow.
    found.insert(found.end(), std::sregex_token_iterator(line.begin(), line.end(), pattern, 1), {});
  }
  return found;
}

// The targets of a page's links, except those to other sites.
Texts LinksOf(const fs::path& page) {
  static const std::regex link(R"(\]\(([^):]+)\))");
  return Matches(ProseOf(page), link, "](");
}

// The file that a link on `page` names.
fs::path FileOf(const fs::path& page, const std::string& link) {
  const std::string path = link.substr(0, link.find('#'));
  return path.empty() ? page : (page.parent_path() / path).lexically_normal();
}

bool Resolves(const fs::path& page, const std::string& link) {
  const fs::path file = FileOf(page, link);
  const size_t hash = link.find('#');
  if (hash == std::string::npos) return fs::exists(file);
  return AnchorsOf(file).contains(link.substr(hash + 1));
}

std::vector<fs::path> FilesUnder(const Texts& folders) {
  std::vector<fs::path> files;
  for (const std::string& folder : folders) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(Top() / folder)) {
      if (entry.is_regular_file()) files.push_back(entry.path());
    }
  }
  return files;
}

TEST_CASE("A link resolves only to a file that exists, and to a heading outside code") {
  const testing::TempDir dir;
  const fs::path page = testing::WriteText(
      dir / "page.md",
      "## 1. What `a-b` does\n```\n# Comment [a](b)\n```\n[one](#x) [two](y.md) [site](https://z)");
  CHECK(LinksOf(page) == Texts{"#x", "y.md"});
  CHECK(Resolves(page, "page.md#1-what-a-b-does"));
  CHECK_FALSE(Resolves(page, "#comment-ab"));
  CHECK_FALSE(Resolves(page, "y.md"));
}

TEST_CASE("Every link in the manual resolves, and leads to every page") {
  std::vector<fs::path> pages = {Top() / "README.md"};
  for (size_t next = 0; next < pages.size(); ++next) {
    const fs::path page = pages[next];
    for (const std::string& link : LinksOf(page)) {
      CAPTURE(page, link);
      CHECK(Resolves(page, link));
      const fs::path file = FileOf(page, link);
      if (file.extension() == ".md" && std::ranges::count(pages, file) == 0) pages.push_back(file);
    }
  }
  for (const fs::path& page : FilesUnder({"docs"})) CHECK_THAT(pages, Catch::VectorContains(page));
}

TEST_CASE("Every page and section that the code, the chart or an alert names exists") {
  const std::regex mention(R"(\b(docs/[\w/-]+\.md(#[\w-]+)?))");
  int mentions = 0;
  for (const fs::path& file :
       FilesUnder({".ci", "allocator", "cdi", "driver", "manifests", "tests", "topology"})) {
    for (const std::string& link :
         Matches(absl::StrSplit(testing::ReadText(file), '\n'), mention, "docs/")) {
      CAPTURE(file, link);
      CHECK(Resolves(Top() / "README.md", link));
      ++mentions;
    }
  }
  CHECK(mentions > 0);
}

}  // namespace
}  // namespace dra_cpu
