# Shared with a parent chart. imageRegistry, as in {imageRegistry: mirror.example.com}, replaces the registry of image.repository.
global: {}
image:
  # Where you pushed the image with `scripts/image --push`. The default is the name in its archive.
  repository: localhost/gputopo
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  # Always, IfNotPresent or Never.
  pullPolicy: IfNotPresent
# For a private registry, as in [{name: my-secret}].
imagePullSecrets: []
# The start of every object's name. Empty means the release's name, after "gputopo-" if it lacks that.
fullnameOverride: ""
# Labels for every object and pod of the release.
commonLabels: {}
# json or text.
logFormat: json
# debug, info, warn or error.
logLevel: info

rbac:
  # Creates the roles and their bindings. The service accounts are created in any case.
  create: true
  # Lets everyone with the cluster's `view` role read what `gputopo doctor`, `fleet` and `pods` need, Nodes included.
  aggregateToView: true

openshift:
  # SecurityContextConstraints for the pods that need more than restricted-v2: true, false, or auto where the cluster has that API.
  securityContextConstraints: auto

defaultPolicy:
  # Creates the GpuTopologyPolicy "default". With no policy, no pod changes.
  enabled: false
  # Its spec. An empty one tunes every multi-GPU pod.
  spec: {}
# More GpuTopologyPolicies, as in [{name: pilot, spec: {action: Audit}}]. Each is checked against the CRD before anything is installed.
policies: []

agent:
  # Empty: a privileged agent finds the driver on the host. With a name, such as nvidia, that runtime
  # brings the driver into an agent that is not privileged.
  runtimeClassName: ""
  # The driver's directory on the host, if it is not a usual one.
  driverRoot: ""
  # The kubelet's --root-dir, for the allocation check, the probes and the device plugin.
  kubeletDir: /var/lib/kubelet
  # Seconds between two scans.
  intervalSeconds: 60
  # Seconds for which the labels are kept while scans fail.
  withdrawAfterSeconds: 600
  # The key of a taint that the agent tolerates, and removes once the topology is published.
  startupTaint: ""
  # PreferNoSchedule or NoSchedule: taints a node with gputopo.dev/degraded while a link is down or slow.
  degradedTaint: ""
  # Writes the labels to a file in Node Feature Discovery's features.d, for it to apply.
  featureFile: false
  # A ValidatingAdmissionPolicy that lets each agent change only gputopo's keys on its own Node.
  confine: true
  # Agents idle on nodes without GPUs. To keep them off those nodes, add nvidia.com/gpu.present: "true".
  nodeSelector:
    kubernetes.io/os: linux
  # As in a pod.
  affinity: {}
  # The taints that GPU nodes usually have. AKS uses sku, and GKE taints Arm nodes.
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists}
    - {key: amd.com/gpu, operator: Exists}
    - {key: sku, operator: Equal, value: gpu}
    - {key: kubernetes.io/arch, operator: Exists}
  # None by default, so that an agent never preempts a pod.
  priorityClassName: ""
  # How many agents an upgrade replaces at once. Labels stay meanwhile.
  maxUnavailable: 25%
  # From the measurements in docs/internals/performance.md.
  resources:
    requests: {cpu: 10m, memory: 128Mi}
    limits: {memory: 384Mi}
  # The memory limit in place of that while probes are enabled. It is a guess at CUDA's needs, not measured.
  probeMemoryLimit: 4Gi
  # Replaces the container's whole security context.
  securityContext: {}
  # The pod's security context.
  podSecurityContext: {}
  # Runs the pods in the host's network, where metricsPort must be free.
  hostNetwork: false
  # The port of /metrics and the health checks.
  metricsPort: 8080
  # The service account's annotations, as in {annotations: {key: value}}.
  serviceAccount: {}
  # More arguments for `gputopo agent`.
  extraArgs: []
  # More volumes, as in a pod.
  extraVolumes: []
  # More mounts, as in a container.
  extraVolumeMounts: []
  # More environment variables, as in a container.
  env: []
  # More labels for the pods.
  podLabels: {}
  # More annotations for the pods.
  podAnnotations: {}

audit:
  # Checks allocations: raises an Event on the Node for a pod whose GPUs are in several NVLink meshes, although one mesh had room.
  enabled: true

probes:
  # Moves data on idle nodes to verify PCIe, P2P and IMEX: once for each boot and driver, and on request.
  # The agent then shares the host's PIDs, to name the processes that hold a GPU.
  enabled: false
  # The utilisation, in percent, above which a GPU is not probed.
  maxBusy: 5
  # A real NCCL all-reduce under each candidate setting, so that pods get the fastest one that works.
  nccl:
    # Needs probes.enabled.
    enabled: false
    # An image of your jobs to take libnccl.so.2 from. It needs sh, find, head and cp. Every agent pulls it, so set agent.nodeSelector.
    image: ""
    # The path of the library: in that image, or without one on the host. Empty searches the usual places.
    library: ""
    # The agent's memory limit while this is on. Each GPU's process took 615 MiB, and /dev/shm counts too.
    memoryLimit: 12Gi
    # The size of the agent's /dev/shm, through which NCCL moves data when P2P is off.
    shmSize: 2Gi

devicePlugin:
  # Advertises the GPUs, in place of NVIDIA's plugin or DRA driver. It does not register where one of those runs.
  enabled: false
  # gpus, or meshes for gputopo.dev/nvlink-2, gputopo.dev/nvlink-4 and so on.
  form: gpus
  # The resource for whole GPUs. With nvidia.com/gpu, manifests need no change.
  resourceName: gputopo.dev/gpu
  # How a container gets its GPUs: auto (through CDI where the node has it, else NVIDIA's runtime), cdi or env.
  deviceList: auto
  # IMEX channels for every container that gets GPUs, such as [0].
  imexChannels: []
  # Seconds for which a GPU stays unhealthy after a fatal Xid.
  xidRecoverySeconds: 600

# Other agent settings for some nodes. Each entry gets a DaemonSet, and a node belongs to the first entry that selects it.
# An entry may replace values of agent, audit, probes and devicePlugin:
#   - name: canary
#     nodeSelector: {kubernetes.io/hostname: gpu1}
#     probes: {enabled: true}
agentPools: []

operator:
  # Every replica serves the webhook. The leader also writes the statuses.
  replicas: 2
  # Seconds for which a stopping replica still answers, while kube-proxy removes it from the Service.
  drainSeconds: 10
  # Lets an eviction take only one replica at a time.
  disruptionBudget: true
  # As in a pod. This and the next three also apply to the hooks' pods.
  nodeSelector:
    kubernetes.io/os: linux
  # As in a pod.
  affinity: {}
  # As in a pod.
  tolerations: []
  # As in a pod.
  priorityClassName: ""
  # As in a pod. They replace the default, which prefers a different node for each replica.
  topologySpreadConstraints: []
  # For an API server that cannot reach pods, as on EKS with another CNI. Set webhook.port too: the kubelet has 10250.
  hostNetwork: false
  # The port of /metrics and the health checks.
  metricsPort: 8080
  # Fields to change in the container's security context, which passes Pod Security `restricted`. The hooks use it too.
  securityContext: {}
  # The pod's security context, for the hooks too. Any user ID works.
  podSecurityContext: {}
  # The service account's annotations, as in {annotations: {key: value}}.
  serviceAccount: {}
  # More arguments for `gputopo operator`.
  extraArgs: []
  # More volumes, as in a pod.
  extraVolumes: []
  # More mounts, as in a container.
  extraVolumeMounts: []
  # Enough for 5,000 nodes, as measured in docs/internals/performance.md. A CPU limit would make bindings time out.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 512Mi}
  # More environment variables, as in a container.
  env: []
  # More labels for the pods.
  podLabels: {}
  # More annotations for the pods.
  podAnnotations: {}

webhook:
  # The pods' port. A private GKE cluster's firewall lets the API server reach this one.
  port: 10250
  # The longest that a hung operator can delay the creation of a pod with GPUs.
  creationTimeoutSeconds: 3
  # The longest that it can delay the binding of any pod to its node.
  bindingTimeoutSeconds: 1
  # Namespaces whose pods never reach the webhook, besides kube-system, kube-public, kube-node-lease and the release's own.
  excludedNamespaces: []
  # Limits the webhook to some namespaces, as in {matchLabels: {kubernetes.io/metadata.name: pilot}}. Empty means all.
  namespaceSelector: {}

certManager:
  # Has cert-manager issue the webhook's certificate, in place of the operator.
  enabled: false
  # As in a Certificate. Empty means a self-signed Issuer of the chart's.
  issuerRef: {}

hooks:
  # Applies the CRDs before an install or upgrade, if those in the cluster differ.
  upgradeCrds: true
  # On uninstall, removes our node labels, the topology annotation and the GpuCliques.
  removeLabels: true
  # Where `helm test` makes its dry run: any namespace that the webhook covers.
  # If webhook.namespaceSelector lists namespaces by name and not this one, the first of those is used.
  testNamespace: default
  # For the hooks' pods.
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 384Mi}

monitoring:
  # A ServiceMonitor, for the Prometheus Operator.
  serviceMonitor: false
  # A PrometheusRule with the alerts.
  alerts: false
  # Labels for those two, such as the one that your Prometheus selects.
  labels: {}
  # A ConfigMap with the Grafana dashboard.
  dashboard: false
  # The labels by which Grafana's sidecar finds it.
  dashboardLabels:
    grafana_dashboard: "1"

networkPolicy:
  # Limits our pods to the webhook and metrics coming in, and the API server going out.
  enabled: false
  # The API server's addresses, as CIDRs. Empty means any.
  apiServerCidrs: []
  # Its ports, behind the kubernetes Service.
  apiServerPorts: [443, 6443]
  # Who may call the webhook, as NetworkPolicy peers. Empty means anyone: API servers often call through a tunnel.
  webhookFrom: []
  # Who may read the metrics, likewise.
  metricsFrom: []
