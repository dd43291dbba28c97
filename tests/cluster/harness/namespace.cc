#include "tests/cluster/harness/namespace.h"

#include <stdexcept>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "tests/cluster/harness/node.h"
#include "tests/cluster/harness/wait.h"

namespace dra_cpu::e2e {

Namespace::Namespace(const Rig& rig)
    : rig_(rig),
      name_(rig.Kubectl({"create", "--filename=-", "--output=jsonpath={.metadata.name}"},
                        {.input = R"({"apiVersion": "v1", "kind": "Namespace",
                                      "metadata": {"generateName": "test-"}})"})) {
  Await("the service account", [&] { return TryKubectl({"get", "serviceaccount/default"}).ok(); });
}

void Namespace::Remove() const {
  // The namespace goes first so that nothing replaces the pods. Waiting for it would take long.
  Kubectl({"delete", "namespace", name_, "--wait=false"});
  Kubectl({"delete", "pods,resourceclaims", "--all"});
}

Output Namespace::TryKubectl(const Words& arguments, const std::string& input) const {
  return rig_.Exec(Words{"kubectl", "--namespace", name_} + arguments, {.input = input});
}

Json Namespace::Get(const Words& arguments) const {
  return rig_.Get(Words{"--namespace", name_} + arguments);
}

void Namespace::Apply(const Json& object) const {
  TryKubectl({"apply", "--filename=-"}, Dump(object)).Checked();
}

void Namespace::Start(const std::vector<Pod>& pods) const {
  Create(pods);
  Words names;
  names.reserve(pods.size());
  for (const Pod& pod : pods) names.push_back(pod.name);
  AwaitRunning(names);
}

void Namespace::AwaitRunning(const Words& pods) const {
  const std::string timeout = absl::StrFormat("--timeout=%ds", kPatience.count());
  Kubectl(Words{"wait", "--for=condition=Ready", timeout, "pods"} + pods);
}

void Namespace::Delete(const Words& pods) const {
  Words objects;
  for (const std::string& pod : pods) {
    objects.push_back("pod/" + pod);
    const Json object = Get({"pod", pod});
    for (const Json& claim : At(object, "spec", "resourceClaims")) {
      const std::string name = TextAt(claim, "resourceClaimTemplateName");
      if (name.starts_with(pod + "-")) objects.push_back("resourceclaimtemplate/" + name);
    }
  }
  Kubectl(Words{"delete"} + objects);
}

Json Namespace::ClaimOf(const std::string& pod, const std::string& claim) const {
  std::string name;
  Await("the claim of " + pod, [&] {
    const Json object = Get({"pod", pod});
    for (const Json& status : At(object, "status", "resourceClaimStatuses")) {
      if (TextAt(status, "name") == claim) name = TextAt(status, "resourceClaimName");
    }
    return !name.empty();
  });
  return Get({"resourceclaim", name});
}

void Namespace::Resize(const std::string& pod, const std::string& resource,
                       const std::string& amount) const {
  Json patch;
  patch["spec"]["containers"][0] = {
      {"name", "app"},
      {"resources", {{"requests", {{resource, amount}}}, {"limits", {{resource, amount}}}}}};
  Kubectl({"patch", "pod", pod, "--subresource=resize", "--patch=" + Dump(patch)});
  Kubectl({"wait", "pod/" + pod, "--timeout=2m",
           "--for=jsonpath={.status.containerStatuses[0].resources.requests." + resource +
               "}=" + amount});
}

CpuSet Namespace::SettledShownCpus(const std::string& pod, const CpuSet& wanted) const {
  return Settled(wanted, [&] {
    const std::string shown =
        TextAt(Get({"pod", pod}), "metadata", "annotations", "dra.cpu/status");
    return OrThrow(CpuSet::Parse(TextAt(ParseJson(shown).value_or(Json()), "cpus")));
  });
}

std::string Namespace::EventsOf(const std::string& pod) const {
  return Kubectl(
      {"get", "events", "--field-selector=involvedObject.name=" + pod,
       R"(--output=jsonpath={range .items[*]}{.type} {.reason}: {.message}{"\n"}{end})"});
}

std::string Namespace::AwaitEvent(const std::string& pod, const std::string& text) const {
  std::string found;
  Await(absl::StrFormat("an Event of %s with \"%s\"", pod, text), [&] {
    for (const std::string& line : Words(absl::StrSplit(EventsOf(pod), '\n'))) {
      if (absl::StrContains(line, text)) found = line;
    }
    return !found.empty();
  });
  return found;
}

CpuSet Namespace::CpusOf(const std::string& pod, const std::string& container) const {
  return OrThrow(CpuSet::Parse(
      Inspect(pod, R"(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/$pid/status)", container)));
}

CpuSet Namespace::StoredCpusOf(const std::string& pod, const std::string& container) const {
  const Json info =
      JsonOf(rig_.Shell("ctr -n k8s.io containers info " + AwaitContainer(pod, container)));
  return OrThrow(CpuSet::Parse(TextAt(info, "Spec", "linux", "resources", "cpu", "cpus")));
}

std::string Namespace::Explain(const std::string& pod) const {
  return rig_.Exec({BuildDir() / "dra-cpu", "explain", pod, "--namespace", name_}).Checked();
}

std::map<std::string, std::string> Namespace::EnvOf(const std::string& pod,
                                                    const std::string& container) const {
  std::map<std::string, std::string> variables;
  const std::string text = Inspect(pod, "cat /proc/$pid/environ", container);
  for (const auto entry : absl::StrSplit(text, '\0', absl::SkipEmpty())) {
    variables.insert(
        std::pair<std::string, std::string>(absl::StrSplit(entry, absl::MaxSplits('=', 1))));
  }
  return variables;
}

CpuSet Namespace::SettledCpus(const std::string& pod, const CpuSet& wanted,
                              const std::string& container) const {
  return Settled(wanted, [&] { return CpusOf(pod, container); });
}

std::string Namespace::Inspect(const std::string& pod, const std::string& script,
                               const std::string& container) const {
  return ShellAtContainer(rig_, AwaitContainer(pod, container), script);
}

void Namespace::RestartContainer(const std::string& pod, const std::string& container) const {
  const std::string old = AwaitContainer(pod, container);
  ShellAtContainer(rig_, old, "kill -KILL $pid");
  AwaitContainer(pod, container, old);
}

std::string Namespace::AwaitContainer(const std::string& pod, const std::string& container,
                                      const std::string& other_than) const {
  std::string id;
  Await(absl::StrCat(pod, "/", container, " to run"), [&] {
    const Json object = Get({"pod", pod});
    id = RunningContainerId(object, container);
    if (id.empty() && !other_than.empty()) Nudge(rig_, object);
    return !id.empty() && id != other_than;
  });
  return id;
}

}  // namespace dra_cpu::e2e
