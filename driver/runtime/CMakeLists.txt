dra_cpu_library(dra_cpu_nri dra_cpu_plan dra_cpu_cri_proto dra_cpu_nri_proto ONLY cri/*.cc nri/*.cc)
dra_cpu_library(dra_cpu_runtime dra_cpu_nri dra_cpu_api dra_cpu_kubelet_proto)
