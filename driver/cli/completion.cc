#include "driver/cli/completion.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace dra_cpu::cli {
namespace {

constexpr char kBashScript[] = R"script(_dra_cpu() {
  local words
  case ${COMP_WORDS[1]} in
%s  esac
  case $3 in
    -o | --output) words='table json yaml' ;;
    --log-format) words='text json' ;;
  esac
  ((COMP_CWORD > 1)) || words='%s--help --version'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}
complete -o default -F _dra_cpu dra-cpu
)script";

constexpr char kZshScript[] = R"script(#compdef dra-cpu
local candidates
case $words[2] in
%sesac
case $words[CURRENT-1] in
  -o | --output) candidates='table json yaml' ;;
  --log-format) candidates='text json' ;;
esac
((CURRENT > 2)) || candidates='%s--help --version'
compadd -- ${=candidates} || _files
)script";

std::string FishScript(const std::vector<Vocabulary>& commands) {
  std::string script;
  for (const auto& [command, flags] : commands) {
    absl::StrAppendFormat(&script,
                          "complete -c dra-cpu -f -n __fish_use_subcommand -a %1$s\n"
                          "complete -c dra-cpu -n '__fish_seen_subcommand_from %1$s' -l %2$s\n",
                          command, absl::StrJoin(flags, " -l "));
  }
  return script;
}

}  // namespace

std::string CompletionScript(const std::string& shell, const std::vector<Vocabulary>& commands) {
  if (shell == "fish") return FishScript(commands);
  std::string cases;
  std::string names;
  for (const auto& [command, flags] : commands) {
    absl::StrAppendFormat(&cases, "    %s) %s='--%s' ;;\n", command,
                          shell == "zsh" ? "candidates" : "words", absl::StrJoin(flags, " --"));
    names += command + " ";
  }
  return shell == "zsh" ? absl::StrFormat(kZshScript, cases, names)
                        : absl::StrFormat(kBashScript, cases, names);
}

}  // namespace dra_cpu::cli
