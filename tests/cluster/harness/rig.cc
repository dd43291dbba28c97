#include "tests/cluster/harness/rig.h"

#include <cstdlib>
#include <iostream>
#include <stdexcept>

#include "absl/strings/ascii.h"
#include "tests/cluster/harness/wait.h"

namespace dra_cpu::e2e {
namespace {

constexpr seconds kStartTimeout{900};

std::string CurrentName() {
  const char* name = std::getenv("DRA_CPU_RIG");
  if (name == nullptr) {
    throw std::runtime_error("these tests need a cluster: use tests/run or tests/cluster/run-on");
  }
  return name;
}

std::string PrintedLine(const Words& command) {
  return std::string(absl::StripAsciiWhitespace(Run(command).Checked()));
}

}  // namespace

std::filesystem::path SourcePath(const std::string& relative) {
  return std::filesystem::path(DRA_CPU_SOURCE_DIR) / relative;
}

std::filesystem::path BuildDir() {
  const char* other = std::getenv("DRA_CPU_BUILD_DIR");
  return other != nullptr ? other : DRA_CPU_BUILD_DIR;
}

Rig Rig::Current() { return Rig(CurrentName()); }

Words Rig::Verb(const std::string& verb) const {
  return {SourcePath("tests/rig/rig"), verb, name_};
}

Words Rig::Inside(const Words& command) const { return Verb("exec") + command; }

Output Rig::Exec(const Words& command, const RunOptions& options) const {
  return Run(Inside(command), options);
}

std::string Rig::Kubectl(const Words& arguments, const RunOptions& options) const {
  return Exec(Words{"kubectl"} + arguments, options).Checked();
}

std::string Rig::Helm(const Words& arguments) const {
  return Exec(Words{"helm"} + arguments).Checked();
}

Json Rig::Get(const Words& arguments) const {
  return OrThrow(ParseJson(Kubectl(Words{"get", "-o=json"} + arguments)));
}

Output Rig::TryShell(const std::string& script, seconds timeout) const {
  // The outer limit cannot end a process in the emulated node, nor the inner one a node that hangs.
  return Run(Verb("node") + Words{"timeout", std::to_string(timeout.count()), "sh", "-ec", script},
             {.timeout = timeout + seconds(30)});
}

std::string Rig::CopyToNode(const std::filesystem::path& file) const {
  return PrintedLine(Verb("copy") + Words{file});
}

void Rig::ImportImage(const std::filesystem::path& archive) const {
  Run(Verb("import") + Words{archive}).Checked();
}

void Rig::Stop(const std::string& daemon) const { Run(Verb("stop") + Words{daemon}).Checked(); }

void Rig::Start(const std::string& daemon) const { Run(Verb("start") + Words{daemon}).Checked(); }

void Rig::Restart(const std::string& daemon) const {
  Run(Verb("restart") + Words{daemon}).Checked();
}

void Rig::InstallDriver(const Words& helm_options) const {
  Run(Words{SourcePath("tests/rig/install"), name_, BuildDir()} + helm_options,
      {.timeout = kStartTimeout})
      .Checked();
}

std::string Rig::LogDir() const { return PrintedLine(Verb("logs")); }

int Rig::KubernetesMinor() const {
  return std::stoi(TextAt(OrThrow(ParseJson(Kubectl({"get", "--raw", "/version"}))), "minor"));
}

// tests/cluster/fixture knows this name, and takes the rig down even if the test crashes.
PrivateRig::PrivateRig(const Words& options) : Rig(CurrentName() + ".private") {
  Run(Verb("down")).Checked();
  Run(Verb("up") + options, {.timeout = kStartTimeout}).Checked();
}

PrivateRig::~PrivateRig() {
  try {
    Run(Verb("down")).Checked();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
}

}  // namespace dra_cpu::e2e
