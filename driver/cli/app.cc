#include "driver/cli/app.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>

#include "driver/base/status.h"
#include "driver/cli/commands.h"
#include "driver/cli/completion.h"

namespace dra_cpu::cli {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitMisuse = 2;

using Action = std::function<absl::Status(const Arguments&, std::ostream&)>;

// A subcommand that is being declared. Each method adds flags that several commands share.
class Command {
 public:
  Command(CLI::App& app, Arguments& arguments) : app_(app), arguments_(arguments) {}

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
    return WithMachine();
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
    return WithCluster();
  }

  Command& WithOutput() {
    const auto set = [&format = arguments_.format](const std::string& name) {
      format = name == "json" ? Format::kJson : name == "yaml" ? Format::kYaml : Format::kTable;
    };
    app_.add_option_function<std::string>("-o,--output", set, "Output format")
        ->check(CLI::IsMember({"table", "json", "yaml"}));
    return *this;
  }

  Command& WithOperand(const char* name, const char* description) {
    app_.add_option(name, arguments_.operand, description)->required();
    return *this;
  }

 private:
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
};

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "dra-cpu " DRA_CPU_VERSION);
    app_.require_subcommand(0, 1);
    app_.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    app_.footer(
        "Examples:\n"
        "  kubectl dra-cpu nodes\n"
        "  kubectl dra-cpu explain my-pod\n"
        "  kubectl -n kube-system exec ds/dra-cpu -- dra-cpu status\n"
        "  dra-cpu run --help");
    AddDaemon();
    AddNodeCommands();
    AddWorkstationCommands();
  }

  int Run(int argc, const char* const* argv, std::ostream& out, std::ostream& err) {
    try {
      app_.parse(argc, argv);
      if (!chosen_) throw CLI::RequiredError("A command");
    } catch (const CLI::ParseError& error) {
      return app_.exit(error, out, err) == 0 ? 0 : kExitMisuse;
    }
    arguments_.colour = &out == &std::cout && WantsColour();
    absl::Status status = chosen_(arguments_, out);
    if (!out.flush()) status.Update(absl::UnavailableError("cannot write the output"));
    if (status.ok()) return 0;
    if (arguments_.json_logs) {
      spdlog::critical("{}", Message(status));
    } else {
      err << "dra-cpu: " << status.message() << '\n';
    }
    return kExitFailure;
  }

 private:
  static bool WantsColour() {
    const char* term = std::getenv("TERM");
    const char* refusal = std::getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) == 1 && (refusal == nullptr || *refusal == '\0') &&
           (term == nullptr || std::string_view(term) != "dumb");
  }

  Command Add(const char* name, const char* summary, Action action, const std::string& example) {
    CLI::App* command = app_.add_subcommand(name, summary);
    command->footer("Example:\n  " + example);
    command->callback([this, action = std::move(action)] { chosen_ = action; });
    return {*command, arguments_};
  }

  void AddDaemon() {
    Command run = Add("run", "Run the driver on this node", RunCommand,
                      "dra-cpu run --node-name worker-1 --config /etc/dra-cpu/config.yaml");
    run.WithNodeName().WithCluster().WithNode();
    run->add_option("--bind-address", arguments_.bind_address, "For /healthz, /readyz and /metrics")
        ->capture_default_str();
    run->add_option_function<std::string>(
           "--log-format",
           [this](const std::string& name) { arguments_.json_logs = name == "json"; }, "Log format")
        ->check(CLI::IsMember({"text", "json"}));
    run->add_option("-v,--verbosity", arguments_.verbosity, "Above 0, or alone: log debug messages")
        ->expected(0, 1)
        ->default_str("1");
  }

  void AddNodeCommands() {
    Add("topology", "Show the machine as the driver sees it", TopologyCommand,
        "dra-cpu topology -o json")
        .WithMachine()
        .WithOutput();
    Add("slices", "Show the ResourceSlices of an idle node, with no cluster", SlicesCommand,
        "dra-cpu slices --config config.yaml -o yaml")
        .WithMachine()
        .WithNodeName()
        .WithOutput()
        ->add_flag("--list-attributes", arguments_.list_attributes,
                   "As for a server that takes list attributes");
    Add("placement", "Show the CPUs next to a device", PlacementCommand,
        "dra-cpu placement 0000:41:00.0")
        .WithOperand("DEVICE", "A PCI address or a network interface")
        .WithMachine()
        .WithOutput();
    Add("status", "Show who holds which CPUs on this node", StatusCommand,
        "kubectl -n kube-system exec ds/dra-cpu -- dra-cpu status")
        .WithNode()
        .WithOutput();
    Add("doctor", "Check this node, and say how to fix what is wrong", DoctorCommand,
        "kubectl -n kube-system exec ds/dra-cpu -- dra-cpu doctor")
        .WithNode()
        .WithOutput();
    Add("release", "After uninstalling, give every container all CPUs back", ReleaseCommand,
        "sudo dra-cpu release")
        .WithNode()
        .WithOutput();
  }

  void AddWorkstationCommands() {
    Add("nodes", "Show the free CPUs of each node and class", NodesCommand, "kubectl dra-cpu nodes")
        .WithContext()
        .WithOutput();
    Add("explain", "Say where a pod's CPUs are, or why it waits", ExplainCommand,
        "kubectl dra-cpu explain my-pod -n my-namespace")
        .WithOperand("POD", "The pod's name")
        .WithContext()
        .WithOutput()
        ->add_option("-n,--namespace", arguments_.name_space, "Default: the context's");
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

  CLI::App app_{"Exclusive, topology-aligned CPUs for Kubernetes pods.", "dra-cpu"};
  Arguments arguments_;
  Action chosen_;
};

}  // namespace

int Main(int argc, const char* const* argv, std::ostream& out, std::ostream& err) {
  return Parser().Run(argc, argv, out, err);
}

}  // namespace dra_cpu::cli
