apiVersion: v2
name: dra-cpu
description: Exclusive, topology-aligned CPUs for pods, through Dynamic Resource Allocation
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.34.0-0"
keywords: [dra, cpu, numa, nri]
