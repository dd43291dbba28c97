// Calls List at a PodResources socket, as a monitoring agent would, and prints a line for each
// container: "namespace/pod/container:" and its CPUs.
#include <iostream>

#include "driver/runtime/pod_resources.h"

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: list_pod_resources SOCKET\n";
    return 2;
  }
  const auto answer = dra_cpu::runtime::PodResources(argv[1], std::chrono::seconds(10))
                          .Ask(v1::ListPodResourcesRequest());
  if (!answer.ok()) {
    std::cerr << answer.status() << '\n';
    return 1;
  }
  for (const v1::PodResources& pod : answer->pod_resources()) {
    for (const v1::ContainerResources& container : pod.containers()) {
      std::cout << pod.name_space() << '/' << pod.name() << '/' << container.name() << ':';
      for (const int64_t cpu : container.cpu_ids()) std::cout << ' ' << cpu;
      std::cout << '\n';
    }
  }
}
