# Tunes every container that asks for two or more GPUs, for the node it lands on.
apiVersion: gputopo.dev/v1alpha1
kind: GpuTopologyPolicy
metadata:
  name: default
spec: {}
