#include "driver/cli/parser.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <array>
#include <cstdlib>
#include <iostream>

#include "absl/time/time.h"
#include "driver/base/status.h"
#include "driver/cli/cluster/through_kubectl.h"
#include "driver/cli/commands.h"
#include "driver/cli/completion.h"

namespace dra_cpu::cli {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitMisuse = 2;

// Those of `kubectl options`, besides --kubeconfig, --context and --namespace.
constexpr std::array kKubectlOptions = {"--as",
                                        "--as-group",
                                        "--as-uid",
                                        "--as-user-extra",
                                        "--cache-dir",
                                        "--certificate-authority",
                                        "--client-certificate",
                                        "--client-key",
                                        "--cluster",
                                        "--kuberc",
                                        "--log-flush-frequency",
                                        "--password",
                                        "--profile",
                                        "--profile-output",
                                        "--request-timeout",
                                        "-s,--server",
                                        "--tls-server-name",
                                        "--token",
                                        "--user",
                                        "--username",
                                        "-v,--v",
                                        "--vmodule"};
constexpr std::array kKubectlSwitches = {"--disable-compression", "--insecure-skip-tls-verify",
                                         "--match-server-version", "--warnings-as-errors"};

// A subcommand that is being declared. Each method adds flags that several commands share.
class Command {
 public:
  Command(CLI::App& app, Arguments& arguments, bool is_plugin)
      : app_(app), arguments_(arguments), is_plugin_(is_plugin) {}

  CLI::App* operator->() const { return &app_; }

  Command& WithMachine() {
    AddPath("--config", arguments_.config, "Configuration file", "DRA_CPU_CONFIG");
    AddPath("--host-root", arguments_.paths.host_root, "Folder that holds sys/ and proc/",
            "DRA_CPU_HOST_ROOT");
    return *this;
  }

  Command& WithNode() {
    Paths& paths = arguments_.paths;
    AddPath("--kubelet-root-dir", paths.kubelet_root, "The kubelet's root folder",
            "DRA_CPU_KUBELET_ROOT_DIR");
    AddPath("--cdi-dir", paths.cdi_dir, "Where CDI specs go", "DRA_CPU_CDI_DIR");
    AddPath("--nri-socket", paths.nri_socket, "The runtime's NRI socket", "DRA_CPU_NRI_SOCKET");
    AddPath("--cri-socket", paths.cri_socket, "The runtime's CRI socket", "DRA_CPU_CRI_SOCKET");
    return WithMachine();
  }

  Command& WithTuning() {
    app_.add_flag("--tuning", arguments_.tuning.enabled,
                  "Offer quiet CPUs and power settings, which change the host's settings")
        ->envname("DRA_CPU_TUNING");
    return *this;
  }

  Command& WithNodeName() {
    app_.add_option("--node-name", arguments_.node_name, "This node's name (default: NODE_NAME)");
    return *this;
  }

  Command& WithCluster() {
    AddPath("--kubeconfig", arguments_.kubeconfig,
            "Default: KUBECONFIG, the pod's service account, or ~/.kube/config", "");
    return *this;
  }

  Command& WithContext() {
    app_.add_option("--context", arguments_.context, "The kubeconfig context to use");
    if (is_plugin_) {
      for (const char* names : kKubectlOptions) PassToKubectl(*app_.add_option(names));
      for (const char* names : kKubectlSwitches) PassToKubectl(*app_.add_flag(names));
    }
    return WithCluster();
  }

  Command& WithNamespace(const char* description = "Default: the context's") {
    app_.add_option("-n,--namespace", arguments_.name_space, description);
    return *this;
  }

  Command& WithOutput() {
    const auto set = [&format = arguments_.format](const std::string& name) {
      format = name == "json" ? Format::kJson : name == "yaml" ? Format::kYaml : Format::kTable;
    };
    app_.add_option_function<std::string>("-o,--output", set, "Output format")
        ->check(CLI::IsMember({"table", "json", "yaml"}));
    return *this;
  }

  Command& WithNodeChoice() {
    const auto not_empty = [](const std::string& name) {
      return name.empty() ? "it is empty" : "";
    };
    CLI::Option* selector =
        app_.add_option("-l,--selector", arguments_.selector, "Only the nodes with these labels");
    app_.add_option("--node", arguments_.only_node, "Only this node")
        ->check(not_empty)
        ->excludes(selector);
    app_.add_option("--parallel", arguments_.parallel, "How many nodes to ask at a time")
        ->check(CLI::Range(1, 128))
        ->capture_default_str();
    AddDuration("--timeout", arguments_.timeout, "How long to wait for each node");
    return WithContext().WithOutput();
  }

  Command& WithInterval() {
    AddDuration("--interval", arguments_.interval, "How long to measure");
    return *this;
  }

  Command& WithOperand(const char* name, const char* description) {
    app_.add_option(name, arguments_.operand, description)->required();
    return *this;
  }

 private:
  // Hidden from --help, which points to `kubectl options` instead.
  void PassToKubectl(CLI::Option& option) {
    const auto pass = [&flags = arguments_.kubectl_flags, name = option.get_name()](
                          const std::string& value) { flags.push_back(name + "=" + value); };
    option.each(pass)->take_all()->group("");
  }

  void AddDuration(const char* flag, std::chrono::milliseconds& target, const char* description) {
    const auto set = [flag, &target](const std::string& text) {
      absl::Duration duration;
      if ((!absl::ParseDuration(text, &duration) && !absl::ParseDuration(text + "s", &duration)) ||
          duration < absl::Milliseconds(100) || duration > absl::Hours(1)) {
        throw CLI::ValidationError(flag, "give a time from 100ms to 1h, such as 5s");
      }
      target = absl::ToChronoMilliseconds(duration);
    };
    app_.add_option_function<std::string>(flag, set, description)
        ->type_name("TIME")
        ->default_str(absl::FormatDuration(absl::FromChrono(target)));
  }

  void AddPath(const char* flag, std::filesystem::path& path, const char* description,
               const char* variable) {
    app_.add_option_function<std::string>(
            flag, [&path](const std::string& value) { path = value; }, description)
        ->type_name("PATH")
        ->default_str(path)
        ->envname(variable);
  }

  CLI::App& app_;
  Arguments& arguments_;
  bool is_plugin_;
};

class Parser {
 public:
  Parser(const Program& program, std::ostream& err) : program_(program), err_(err) {
    app_.set_version_flag("--version", "dra-cpu " DRA_CPU_VERSION);
    app_.require_subcommand(0, 1);
    app_.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    app_.footer(
        "Examples:\n"
        "  kubectl dra-cpu nodes\n"
        "  kubectl dra-cpu claims -A\n"
        "  kubectl dra-cpu explain my-pod\n"
        "  kubectl dra-cpu top --node worker-1\n"
        "  kubectl dra-cpu doctor" +
        KubectlNote());
    // As with kubectl, these may also come before the command.
    Command(app_, arguments_, program_.is_plugin).WithContext().WithNamespace().WithOutput();
    if (program_.node_commands) {
      AddDaemon(program_.node_commands->run);
      AddNodeCommands(*program_.node_commands);
    }
    if (program_.is_plugin) {
      AddFleetCommands();
    } else if (program_.node_commands) {
      AddNodeViews(*program_.node_commands);
    }
    AddWorkstationCommands();
  }

  int Run(int argc, const char* const* argv, std::ostream& out) {
    try {
      app_.parse(argc, argv);
      if (!chosen_) throw CLI::RequiredError("A command");
      CheckLeadingFlags();
    } catch (const CLI::ParseError& error) {
      return app_.exit(error, out, err_) == 0 ? 0 : kExitMisuse;
    }
    arguments_.colour = &out == &std::cout && WantsColour();
    absl::Status status = chosen_(arguments_, out);
    if (!out.flush()) status.Update(absl::UnavailableError("cannot write the output"));
    if (status.ok()) return 0;
    // With JSON logs, the daemon has logged it.
    if (!arguments_.json_logs) err_ << "dra-cpu: " << status.message() << '\n';
    return kExitFailure;
  }

 private:
  static bool WantsColour() {
    const char* term = std::getenv("TERM");
    const char* refusal = std::getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) == 1 && (refusal == nullptr || *refusal == '\0') &&
           (term == nullptr || std::string_view(term) != "dumb");
  }

  std::string KubectlNote() const {
    return program_.is_plugin ? "\n\nThe flags of `kubectl options` work too." : "";
  }

  // A flag that the command would refuse must not be ignored just because it came first.
  void CheckLeadingFlags() const {
    const CLI::App& command = *app_.get_subcommands().front();
    for (const CLI::Option* flag : app_.parse_order()) {
      const std::string name = "--" + flag->get_single_name();
      if (command.get_option_no_throw(name) == nullptr) {
        throw CLI::ValidationError(command.get_name() + " does not take " + name);
      }
    }
  }

  Command Add(const char* name, const char* summary, Action action, const std::string& example) {
    CLI::App* command = app_.add_subcommand(name, summary);
    command->footer("Example:\n  " + example);
    command->callback([this, action = std::move(action)] { chosen_ = action; });
    return {*command, arguments_, program_.is_plugin};
  }

  template <typename ClusterAction>
  Action Connected(ClusterAction action) {
    return [this, action](const Arguments& arguments, std::ostream& out) -> absl::Status {
      ASSIGN_OR_RETURN(const ClusterAccess cluster, program_.connect(arguments, err_));
      return action(arguments, cluster, out);
    };
  }

  template <typename FleetAction>
  Action WithKubectl(FleetAction action) {
    return [this, action](const Arguments& arguments, std::ostream& out) -> absl::Status {
      ASSIGN_OR_RETURN(const auto kubectl, OpenKubectl(arguments, err_));
      return action(arguments, *kubectl, out, err_);
    };
  }

  void AddDaemon(const Action& action) {
    Command run = Add("run", "Run the driver on this node", action,
                      "dra-cpu run --node-name worker-1 --config /etc/dra-cpu/config.yaml");
    run.WithNodeName().WithCluster().WithNode().WithTuning();
    run->add_flag("--tune-kernel-threads", arguments_.tuning.kernel_threads,
                  "With --tuning, also move kernel threads off quiet CPUs")
        ->envname("DRA_CPU_TUNE_KERNEL_THREADS");
    run->add_flag("--tune-threads", arguments_.tuning.threads,
                  "Place and cap the threads of mixed containers; needs privilege and hostPID")
        ->envname("DRA_CPU_TUNE_THREADS");
    run->add_flag("--per-pod-metrics", arguments_.per_pod_metrics,
                  "Give each claim's use on /metrics, with its namespace and pod")
        ->envname("DRA_CPU_PER_POD_METRICS");
    run->add_option("--bind-address", arguments_.bind_address, "For /healthz, /readyz and /metrics")
        ->capture_default_str();
    run->add_flag("--reschedule", arguments_.reschedule,
                  "Delete a pod that has a controller if there is no room for its claim")
        ->envname("DRA_CPU_RESCHEDULE");
    run->add_flag("--release", arguments_.release, "Do what `release` does, and then idle");
    run->add_option_function<std::string>(
           "--log-format",
           [this](const std::string& name) { arguments_.json_logs = name == "json"; }, "Log format")
        ->check(CLI::IsMember({"text", "json"}));
    run->add_option("-v,--verbosity", arguments_.verbosity, "Above 0, or alone: log debug messages")
        ->expected(0, 1)
        ->default_str("1");
  }

  void AddNodeCommands(const NodeCommands& commands) {
    Add("topology", "Show the machine as the driver sees it", commands.topology,
        "dra-cpu topology -o json")
        .WithMachine()
        .WithOutput();
    Add("slices", "Show the ResourceSlices of an idle node, with no cluster", commands.slices,
        "dra-cpu slices --config config.yaml -o yaml")
        .WithMachine()
        .WithNodeName()
        .WithTuning()
        .WithOutput()
        ->add_flag("--list-attributes", arguments_.list_attributes,
                   "As for a server that takes list attributes");
    Add("placement", "Show the CPUs next to a device", commands.placement,
        "dra-cpu placement 0000:41:00.0")
        .WithOperand("DEVICE", "A PCI address or a network interface")
        .WithMachine()
        .WithOutput();
    Add("release", "With the daemon stopped, give every container all CPUs back", commands.release,
        "sudo dra-cpu release")
        .WithNode()
        .WithOutput();
  }

  void AddNodeViews(const NodeCommands& commands) {
    const std::string from_afar =
        "\n\nFrom a workstation, for one node or many:\n  kubectl dra-cpu ";
    Add("status", "Show who holds which CPUs on this node", commands.status,
        "dra-cpu status" + from_afar + "status --node worker-1")
        .WithNode()
        .WithOutput();
    Add("top", "Show what the claimed CPUs of this node do", commands.top,
        "dra-cpu top --interval 5s" + from_afar + "top")
        .WithInterval()
        .WithNode()
        .WithOutput();
    Add("doctor", "Check this node, and say how to fix what is wrong", commands.doctor,
        "dra-cpu doctor" + from_afar + "doctor")
        .WithNode()
        .WithOutput();
  }

  void AddFleetCommands() {
    Add("status", "Show who holds which CPUs on the nodes", WithKubectl(FleetStatusCommand),
        "kubectl dra-cpu status --node worker-1")
        .WithNodeChoice()
        .WithNamespace("Ignored");
    Add("top", "Show what the claimed CPUs do", WithKubectl(FleetTopCommand),
        "kubectl dra-cpu top -l pool=database --interval 5s")
        .WithNodeChoice()
        .WithInterval()
        .WithNamespace("Only the claims of this namespace");
    Add("doctor", "Check the installation and the nodes, and say how to fix what is wrong",
        WithKubectl(FleetDoctorCommand), "kubectl dra-cpu doctor")
        .WithNodeChoice()
        .WithNamespace("Ignored");
  }

  void AddWorkstationCommands() {
    Command nodes = Add("nodes", "Show the free CPUs of each node", Connected(NodesCommand),
                        "kubectl dra-cpu nodes -l pool=gpu --by numa");
    nodes.WithContext().WithNamespace("Ignored, as by kubectl get nodes").WithOutput();
    nodes->add_option("-l,--selector", arguments_.selector, "Only the nodes with these labels");
    nodes->add_option("--by", arguments_.by, "A row for each node, class or NUMA node")
        ->check(CLI::IsMember({"node", "class", "numa"}))
        ->capture_default_str();
    Add("claims", "Show who has claimed which CPUs", Connected(ClaimsCommand),
        "kubectl dra-cpu claims -A")
        .WithContext()
        .WithNamespace()
        .WithOutput()
        ->add_flag("-A,--all-namespaces", arguments_.all_namespaces, "Those of every namespace");
    Add("explain", "Say where a pod's CPUs are, or why it waits", Connected(ExplainCommand),
        "kubectl dra-cpu explain my-pod -n my-namespace")
        .WithOperand("POD", "A pod's name, or a workload such as deploy/web")
        .WithContext()
        .WithNamespace()
        .WithOutput();
    const auto complete = [this](const Arguments& arguments, std::ostream& out) {
      out << CompletionScript(arguments.operand, Vocabularies());
      return absl::OkStatus();
    };
    Add("completion", "Print a shell completion script", complete,
        "source <(dra-cpu completion bash)")
        .WithOperand("SHELL", "The shell")
        ->get_option("SHELL")
        ->check(CLI::IsMember({"bash", "zsh", "fish"}));
  }

  std::vector<Vocabulary> Vocabularies() const {
    std::vector<Vocabulary> all;
    for (const CLI::App* command : app_.get_subcommands({})) {
      Vocabulary& vocabulary = all.emplace_back(Vocabulary{.command = command->get_name()});
      for (const CLI::Option* option : command->get_options()) {
        std::ranges::copy(option->get_lnames(), std::back_inserter(vocabulary.flags));
      }
    }
    return all;
  }

  const Program& program_;
  std::ostream& err_;
  CLI::App app_{"Exclusive, topology-aligned CPUs for Kubernetes pods.", "dra-cpu"};
  Arguments arguments_;
  Action chosen_;
};

}  // namespace

int Run(const Program& program, int argc, const char* const* argv, std::ostream& out,
        std::ostream& err) {
  return Parser(program, err).Run(argc, argv, out);
}

}  // namespace dra_cpu::cli
