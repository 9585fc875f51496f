groups:
  - name: gputopo
    rules:
      - alert: GputopoOperatorDown
        expr: absent(up{job="gputopo-operator"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No operator is running.
          description: >-
            New pods are admitted, but get no settings for their node.
            See docs/guides/runbook.md#gputopooperatordown
      - alert: GputopoNoLeader
        expr: max(gputopo_operator_leader) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No operator holds the Lease.
          description: >-
            Pods are still tuned, but the status of policies and GpuCliques is not updated.
            See docs/guides/runbook.md#gputoponoleader
      - alert: GputopoCacheStale
        expr: max by (pod, resource) (gputopo_operator_cache_age_seconds) > 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The operator {{ $labels.pod }} cannot watch {{ $labels.resource }}.
          description: >-
            Its cache may have missed changes for {{ $value | humanizeDuration }}. A replica whose policies, namespaces,
            nodes or pods are more than 2 minutes old stops tuning pods.
            See docs/guides/runbook.md#gputopocachestale
      - alert: GputopoWebhookUnreachable
        expr: sum(increase(apiserver_admission_webhook_fail_open_count{name=~"(pods|bindings).gputopo.dev"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server cannot reach the webhook.
          description: >-
            It keeps admitting pods without an answer, so they run on the defaults.
            See docs/guides/runbook.md#gputopowebhookunreachable
      - alert: GputopoAdmissionErrors
        expr: sum(increase(gputopo_operator_admissions_total{result="error"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The webhook failed on a pod.
          description: >-
            The pod was admitted unchanged, with a warning. The operator's log has the error.
            See docs/guides/runbook.md#gputopoadmissionerrors
      - alert: GputopoBindingsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(gputopo_operator_admission_duration_seconds_bucket{step="binding"}[10m]))) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The webhook answers bindings slowly.
          description: >-
            One binding in a hundred takes more than 0.5 s. After 1 s the pod is bound without its node's settings.
            See docs/guides/runbook.md#gputopobindingsslow
      - alert: GputopoCertificateExpiring
        expr: min(gputopo_operator_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The webhook's certificate expires within a week.
          description: >-
            It has not been renewed. Once it expires, no pod is tuned.
            See docs/guides/runbook.md#gputopocertificateexpiring
      - alert: GputopoPolicyUnknownFields
        expr: max by (policy) (gputopo_operator_policy_unknown_fields) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The operator does not know all of the policy {{ $labels.policy }}.
          description: >-
            It applies the rest. The UnknownFields condition of the policy names what it ignores.
            See docs/guides/runbook.md#gputopopolicyunknownfields
      - alert: GputopoPodsMissed
        expr: max by (policy) (gputopo_operator_pods{state="missed"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Pods of the policy {{ $labels.policy }} were not tuned.
          description: >-
            They run without their node's settings, because the webhook did not answer when they were created or bound.
            See docs/guides/runbook.md#gputopopodsmissed
      - alert: GputopoPodsOutdated
        expr: max by (policy) (gputopo_operator_pods{state="outdated"}) > 0
        for: 6h
        labels: {severity: info}
        annotations:
          summary: Pods of the policy {{ $labels.policy }} have outdated settings.
          description: >-
            They would get other settings if they were created now, because the policy or their node has changed.
            See docs/guides/runbook.md#gputopopodsoutdated
      - alert: GputopoCliqueNotReady
        expr: max by (clique) (gputopo_operator_clique_nodes{state="not-ready"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The NVLink clique {{ $labels.clique }} is not whole.
          description: >-
            Members that are not Ready, or whose fabric is down: {{ $value }}. A job that needs the whole clique cannot
            run.
            See docs/guides/runbook.md#gputopocliquenotready
      - alert: GputopoNodesWithoutTopology
        expr: max(gputopo_operator_nodes_without_topology) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: GPU nodes have no topology.
          description: >-
            Ready nodes that offer GPUs and have no published topology: {{ $value }}. Pods there run on NCCL's defaults.
            See docs/guides/runbook.md#gputoponodeswithouttopology
      - alert: GputopoAgentDown
        expr: up{job="gputopo-agent"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The agent on {{ $labels.node }} is down.
          description: >-
            The node keeps its labels, which may no longer be true.
            See docs/guides/runbook.md#gputopoagentdown
      - alert: GputopoScansFailing
        expr: increase(gputopo_agent_scans_total{result=~"failed|no-driver"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The agent cannot read the GPUs of {{ $labels.node }}.
          description: >-
            The node keeps its last topology for a while, and then has none.
            See docs/guides/runbook.md#gputoposcansfailing
      - alert: GputopoNvmlCallsFailing
        expr: gputopo_agent_failed_nvml_calls > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The driver on {{ $labels.node }} keeps failing some calls.
          description: >-
            The labels rest on the last good reading for those calls.
            See docs/guides/runbook.md#gputoponvmlcallsfailing
      - alert: GputopoAgentCannotPublish
        expr: increase(gputopo_agent_write_errors_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The agent cannot write the labels of {{ $labels.node }}.
          description: >-
            Changes on the node do not reach the scheduler or the webhook.
            See docs/guides/runbook.md#gputopoagentcannotpublish
      - alert: GputopoGpuDegraded
        expr: gputopo_agent_degraded == 1 or gputopo_agent_degraded_gpus > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The GPU links of {{ $labels.node }} are degraded.
          description: >-
            A GPU is lost, or a link or RDMA port is down or slow. The node's GpuLinksDegraded condition says which.
            See docs/guides/runbook.md#gputopogpudegraded
      - alert: GputopoFabricNotReady
        expr: gputopo_agent_fabric_state{state!="ready"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The NVLink fabric of {{ $labels.node }} is {{ $labels.state }}.
          description: >-
            Its GPUs have not joined their NVSwitch fabric, or report a fault in it. CUDA programs may fail to start
            there.
            See docs/guides/runbook.md#gputopofabricnotready
      - alert: GputopoProbeFailed
        expr: increase(gputopo_agent_probes_total{result="failed"}[1h]) > 0 or gputopo_agent_allreduce_ruled_out > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A probe failed on {{ $labels.node }}.
          description: >-
            A copy between GPUs or an all-reduce hung, crashed or gave wrong values.
            See docs/guides/runbook.md#gputopoprobefailed
      - alert: GputopoAllReduceSlow
        expr: gputopo_agent_allreduce_gbytes < on (shape) group_left () 0.7 * quantile by (shape) (0.5, gputopo_agent_allreduce_gbytes)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The all-reduce of {{ $labels.node }} is well below its peers'.
          description: >-
            It measured {{ $value | humanize }} GB/s, which is less than 70% of the median of the nodes with the same
            hardware.
            See docs/guides/runbook.md#gputopoallreduceslow
      - alert: GputopoGpuThrottled
        expr: time() - gputopo_agent_last_fault_timestamp_seconds{kind=~"hardware-.*|software-.*|power-.*"} < 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.node }} is throttled ({{ $labels.kind }})."
          description: >-
            Heat or the power supply lowers its clocks, and a job runs at the pace of its slowest GPU.
            See docs/guides/runbook.md#gputopogputhrottled
      - alert: GputopoLinkErrors
        expr: time() - gputopo_agent_last_fault_timestamp_seconds{kind=~"nvlink-.*|pcie-.*|rdma-.*"} < 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.node }} has link errors ({{ $labels.kind }})."
          description: >-
            An NVLink, a PCIe link or an RDMA port had more errors in the last hour than a sound one has.
            See docs/guides/runbook.md#gputopolinkerrors
      - alert: GputopoPluginRefused
        expr: gputopo_agent_plugin_refused == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The device plugin on {{ $labels.node }} has not registered.
          description: >-
            Another plugin advertises the same GPUs, or this one could not deliver a GPU to a container.
            See docs/guides/runbook.md#gputopopluginrefused
      - alert: GputopoDeviceUnhealthy
        expr: gputopo_agent_plugin_devices{health="unhealthy"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.resource }} device of {{ $labels.node }} is unhealthy.
          description: >-
            It is not given to new pods. The Node's Events say why.
            See docs/guides/runbook.md#gputopodeviceunhealthy
