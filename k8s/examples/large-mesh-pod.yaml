# Lands only on a node where at least four GPUs are all NVLinked to each other.
apiVersion: v1
kind: Pod
metadata:
  name: large-mesh
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: gputopo.dev/mesh-size, operator: Gt, values: ["3"]}
  containers:
    - name: server
      image: lmsysorg/sglang:v0.5.2
      command: [python3, -m, sglang.launch_server]
      args: [--model-path=example/chat-14b, --tp-size=2]
      resources:
        limits: {nvidia.com/gpu: 2}
