#include "driver/cli/cluster/fan_out.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <iostream>
#include <tuple>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "driver/base/status.h"
#include "driver/cluster/driver_presence.h"
#include "driver/cluster/listing.h"

namespace dra_cpu::cli {
namespace {

using namespace std::chrono_literals;

// A terminal gets one line that changes. A log gets a line now and then, so none from a quick run.
class Progress {
 public:
  Progress(std::ostream& err, size_t total)
      : err_(err), total_(total), on_terminal_(&err == &std::cerr && isatty(STDERR_FILENO) == 1) {}
  ~Progress() {
    if (on_terminal_) err_ << "\r\033[K" << std::flush;
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void Show(size_t done) {
    const auto now = std::chrono::steady_clock::now();
    if (!on_terminal_ && now < next_line_) return;
    next_line_ = now + 5s;
    err_ << absl::StrFormat("Asking the nodes: %d of %d done%s", done, total_,
                            on_terminal_ ? "\r" : "\n")
         << std::flush;
  }

 private:
  std::ostream& err_;
  const size_t total_;
  const bool on_terminal_;
  std::chrono::steady_clock::time_point next_line_ = std::chrono::steady_clock::now() + 2s;
};

bool DaemonRuns(const Json& pod) {
  return At(cluster::DaemonContainerStatus(pod), "state").contains("running");
}

// In a rollout the oldest pod has the node, and a newer program may not read its report.
auto PreferenceFor(const Json& pod) {
  return std::tuple(!DaemonRuns(pod), At(pod, "metadata").contains("deletionTimestamp"),
                    TextAt(pod, "metadata", "creationTimestamp"));
}

std::string ComplaintIn(const api::Kubectl::Reply& reply) {
  // A command line that the node refuses can only be one of a later release.
  if (reply.exit_status == 2) return "its daemon is too old for this command; upgrade the chart";
  std::string last = absl::StrFormat("kubectl exited with status %d", reply.exit_status);
  for (const absl::string_view line : absl::StrSplit(reply.errors, '\n', absl::SkipWhitespace())) {
    if (!std::string(line).starts_with("command terminated with"))
      last = std::string(line.substr(0, 400));
  }
  return last;
}

absl::StatusOr<std::string> RunInPod(const api::Kubectl& kubectl, const Json& pod,
                                     const std::vector<std::string>& command,
                                     std::chrono::seconds timeout) {
  const api::Kubectl::Container container = {TextAt(pod, "metadata", "namespace"),
                                             TextAt(pod, "metadata", "name"),
                                             TextAt(cluster::DaemonContainer(pod), "name")};
  if (!DaemonRuns(pod)) {
    const std::string failure = cluster::FailureOfDaemon(pod);
    return absl::UnavailableError(absl::StrFormat(
        "pod %s is not running: %s", container.pod,
        failure.empty() ? "it has not started; check that the node is ready" : failure));
  }
  absl::StatusOr<api::Kubectl::Reply> reply = kubectl.Exec(container, command, timeout);
  if (absl::IsDeadlineExceeded(reply.status())) {
    return absl::UnavailableError(absl::StrFormat(
        "nothing came within %d s; check the node, or raise --timeout", timeout.count()));
  }
  if (absl::IsPermissionDenied(reply.status())) {
    return absl::PermissionDeniedError(
        "you may not run commands in its pod; that takes get on pods and create on pods/exec in "
        "namespace " +
        container.name_space);
  }
  RETURN_IF_ERROR(reply.status());
  if (reply->output.empty()) return absl::UnavailableError(ComplaintIn(*reply));
  return std::move(reply->output);
}

}  // namespace

absl::StatusOr<ChosenNodes> ChooseNodes(const Arguments& arguments, api::Reader& client,
                                        const std::vector<Json>& pods) {
  const bool all = arguments.only_node.empty() && arguments.selector.empty();
  std::set<std::string> names = {arguments.only_node};
  if (arguments.only_node.empty()) {
    absl::StatusOr<std::set<std::string>> listed =
        cluster::ListNodeNames(client, arguments.selector);
    if (!all) RETURN_IF_ERROR(listed.status());
    names = std::move(listed).value_or(std::set<std::string>());  // All pods will do without it.
    if (!all && names.empty()) return absl::NotFoundError("no node matches the selector");
  }
  ChosenNodes chosen;
  for (const Json& pod : pods) {
    const std::string node = TextAt(pod, "spec", "nodeName");
    if (node.empty() || !(all || names.contains(node))) continue;
    Json& kept = chosen.daemons[node];
    if (kept.is_null() || PreferenceFor(pod) < PreferenceFor(kept)) kept = pod;
  }
  std::erase_if(names, [&](const std::string& name) { return chosen.daemons.contains(name); });
  chosen.without_daemon = std::move(names);
  if (!arguments.only_node.empty() && chosen.daemons.empty() &&
      absl::IsNotFound(client.Get("/api/v1/nodes/" + api::Escape(arguments.only_node)).status())) {
    return absl::NotFoundError(
        absl::StrFormat("there is no node \"%s\"; see kubectl get nodes", arguments.only_node));
  }
  return chosen;
}

absl::StatusOr<ChosenNodes> ChooseNodesToAsk(const Arguments& arguments, api::Reader& client) {
  ASSIGN_OR_RETURN(const std::vector<Json> pods,
                   cluster::ListDaemonPods(client, arguments.only_node));
  ASSIGN_OR_RETURN(ChosenNodes chosen, ChooseNodes(arguments, client, pods));
  if (!chosen.daemons.empty()) return chosen;
  return absl::NotFoundError(
      absl::StrFormat("the driver has no pod on %s; `kubectl dra-cpu doctor` checks its DaemonSets",
                      chosen.without_daemon.empty() ? "any node" : SomeOf(chosen.without_daemon)));
}

std::map<std::string, absl::StatusOr<std::string>> RunOnNodes(const Arguments& arguments,
                                                              const api::Kubectl& kubectl,
                                                              const ChosenNodes& nodes,
                                                              const std::vector<std::string>& words,
                                                              std::ostream& err) {
  std::vector<std::string> command = {"dra-cpu"};
  command.insert(command.end(), words.begin(), words.end());
  const auto timeout = std::chrono::ceil<std::chrono::seconds>(arguments.timeout);

  std::map<std::string, absl::StatusOr<std::string>> answers;
  std::vector<std::pair<const Json*, absl::StatusOr<std::string>*>> tasks;
  tasks.reserve(nodes.daemons.size());
  for (const auto& [node, pod] : nodes.daemons) tasks.emplace_back(&pod, &answers[node]);
  std::atomic<size_t> next = 0;
  std::atomic<size_t> done = 0;
  const auto work = [&] {
    for (size_t i = next++; i < tasks.size(); i = next++, ++done)
      *tasks[i].second = RunInPod(kubectl, *tasks[i].first, command, timeout);
  };
  std::vector<std::future<void>> workers(std::min<size_t>(arguments.parallel, tasks.size()));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  Progress progress(err, tasks.size());
  for (const std::future<void>& worker : workers) {
    while (worker.wait_for(100ms) != std::future_status::ready) progress.Show(done);
  }
  return answers;
}

Json AskNodes(const Arguments& arguments, const api::Kubectl& kubectl, const ChosenNodes& nodes,
              std::vector<std::string> words, std::ostream& err) {
  words.emplace_back("--output=json");
  Json answers = Json::array();
  for (const auto& [node, text] : RunOnNodes(arguments, kubectl, nodes, words, err)) {
    Json answer = text.ok() ? ParseJson(*text).value_or(Json()) : Json();
    if (!answer.is_object())
      answer = {
          {"error", text.ok() ? "its answer broke off, or is not JSON" : Message(text.status())}};
    answer["node"] = node;
    answers.push_back(std::move(answer));
  }
  return answers;
}

absl::Status CheckAllAnswered(const Json& answers) {
  const auto silent = std::count_if(answers.begin(), answers.end(),
                                    [](const Json& answer) { return answer.contains("error"); });
  if (silent == 0) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrFormat("%d of %s did not answer", silent, Counted(answers.size(), "node")));
}

std::string SomeOf(const std::set<std::string>& names) {
  constexpr ptrdiff_t kShown = 3;
  if (std::ssize(names) <= kShown + 1) return absl::StrJoin(names, ", ");
  return absl::StrFormat("%s and %d more",
                         absl::StrJoin(names.begin(), std::next(names.begin(), kShown), ", "),
                         std::ssize(names) - kShown);
}

void PrintNodesWithoutDaemon(std::ostream& out, const ChosenNodes& nodes) {
  if (!nodes.without_daemon.empty())
    out << "The driver has no pod on " << SomeOf(nodes.without_daemon) << ".\n";
}

}  // namespace dra_cpu::cli
