// Running a node command in the daemons' pods, several at a time.
#pragma once

#include <map>
#include <ostream>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/kubectl.h"
#include "driver/cli/command.h"

namespace dra_cpu::cli {

struct ChosenNodes {
  std::map<std::string, Json> daemons;  // For each node that has any, the pod to ask.
  std::set<std::string> without_daemon;
};

// Those of --node or -l, else all. `pods` are the daemons', at least on those nodes.
absl::StatusOr<ChosenNodes> ChooseNodes(const Arguments& arguments, api::Reader& client,
                                        const std::vector<Json>& pods);

// The same, and an error if none of them has a daemon.
absl::StatusOr<ChosenNodes> ChooseNodesToAsk(const Arguments& arguments, api::Reader& client);

// What `dra-cpu WORDS` printed on each node, or in one line why there is nothing. A command that
// prints its answer and then fails, as `doctor` does, has answered.
std::map<std::string, absl::StatusOr<std::string>> RunOnNodes(const Arguments& arguments,
                                                              const api::Kubectl& kubectl,
                                                              const ChosenNodes& nodes,
                                                              const std::vector<std::string>& words,
                                                              std::ostream& err);

// The same with `-o json`, as a list of documents by node. Each has the key `node`, and `error` in
// place of all others if there was no answer.
Json AskNodes(const Arguments& arguments, const api::Kubectl& kubectl, const ChosenNodes& nodes,
              std::vector<std::string> words, std::ostream& err);

// An error unless all of AskNodes() have answered.
absl::Status CheckAllAnswered(const Json& answers);

// Such as "a, b, c and 7 more".
std::string SomeOf(const std::set<std::string>& names);

// A line about the nodes that were not asked, if there are any.
void PrintNodesWithoutDaemon(std::ostream& out, const ChosenNodes& nodes);

}  // namespace dra_cpu::cli
