// What the subcommands share. Each lives in a file of its own, and is listed in commands.h.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "driver/api/client.h"
#include "driver/base/json.h"
#include "driver/config/config.h"
#include "driver/config/paths.h"

namespace dra_cpu::cli {

enum class Format { kTable, kJson, kYaml };

// The parsed command line. Only parser.cc sees the parser, and says which command takes which
// flags.
struct Arguments {
  std::string operand;  // DEVICE, POD or SHELL.
  Format format = Format::kTable;
  bool colour = false;  // Whether the output is a terminal that wants it.
  std::filesystem::path config;
  Paths paths;
  std::string node_name;
  std::filesystem::path kubeconfig;
  std::string context;
  std::vector<std::string> kubectl_flags;  // The others that kubectl takes, as --name=value.
  std::string name_space;
  bool all_namespaces = false;
  std::string selector;
  std::string by = "node";  // What `nodes` has a row for.
  std::string only_node;    // --node.
  int parallel = 16;
  std::chrono::milliseconds timeout = std::chrono::seconds(30);  // For one node's answer.
  std::chrono::milliseconds interval = std::chrono::seconds(1);  // That `top` measures.
  bool list_attributes = false;
  std::string bind_address = ":8080";
  bool reschedule = false;
  bool per_pod_metrics = false;
  bool release = false;
  TuningRights tuning;
  bool json_logs = false;
  int verbosity = 0;
};

using Action = std::function<absl::Status(const Arguments&, std::ostream&)>;

struct ClusterAccess {
  std::unique_ptr<api::Reader> reader;
  std::string name_space;  // --namespace, else the context's.
};

// --node-name, else the configuration's hostnameOverride, else NODE_NAME. May be empty.
std::string NodeName(const Arguments& arguments, const Config& config);

// The UID of the pod that this program runs in; empty outside the chart's pods.
std::string OwnPodUid();

// Prints `document` as JSON or YAML, or calls `print_table`.
void Print(std::ostream& out, Format format, const Json& document,
           const std::function<void()>& print_table);

// Such as "92.0/192.0Gi", or "-" if there is none at all.
std::string FreeOfTotal(int64_t free_bytes, int64_t total_bytes);

// Such as "92.0Gi" or "512Mi".
std::string DescribeBytes(int64_t bytes);

// A text, a number or a list of them for a table, with "-" for nothing.
std::string Cell(const Json& value);

// Such as "1 node" or "3 nodes".
std::string Counted(size_t count, std::string_view noun);

// Prints rows in aligned columns. The first row is the heading. Control characters become '?'.
void PrintTable(std::ostream& out, const std::vector<std::vector<std::string>>& rows);

}  // namespace dra_cpu::cli
