apiVersion: v2
name: gputopo
description: Labels nodes with their GPU topology, and gives each pod the NCCL settings for the node it lands on.
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.30.0-0"
keywords: [gpu, nccl, nvlink, topology]
annotations:
  artifacthub.io/license: Apache-2.0
