apiVersion: v2
name: dra-driver-cpu
description: A stand-in for dra-driver-cpu's chart, with its default values and no driver
version: 0.0.1
