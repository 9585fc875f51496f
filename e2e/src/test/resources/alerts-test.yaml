# For promtool: every alert fires on a sick cluster, and none on a healthy one.
rule_files: [../../../../charts/gputopo/files/alerts.yaml]
tests:
  - name: healthy
    interval: 1m
    input_series:
      - {series: 'up{job="gputopo-operator"}', values: 1+0x60}
      - {series: 'up{job="gputopo-agent",node="a"}', values: 1+0x60}
      - {series: 'gputopo_operator_leader{pod="a"}', values: 0+0x60}
      - {series: 'gputopo_operator_leader{pod="b"}', values: 1+0x60}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="bindings.gputopo.dev"}', values: 7+0x60}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="other.example.com"}', values: 0+1x60}
      - {series: 'gputopo_operator_admissions_total{result="patched"}', values: 0+9x60}
      - {series: 'gputopo_operator_admissions_total{result="error"}', values: 2+0x60}
      - {series: 'gputopo_operator_admission_duration_seconds_bucket{step="binding",le="0.5"}', values: 0+100x60}
      - {series: 'gputopo_operator_admission_duration_seconds_bucket{step="binding",le="1.0"}', values: 0+100x60}
      - {series: 'gputopo_operator_admission_duration_seconds_bucket{step="binding",le="+Inf"}', values: 0+100x60}
      - {series: 'gputopo_operator_certificate_expiry_timestamp_seconds', values: 9000000+0x60}
      - {series: 'gputopo_operator_pods{policy="p",state="tuned"}', values: 5+0x60}
      - {series: 'gputopo_operator_pods{policy="p",state="missed"}', values: 0+0x60}
      - {series: 'gputopo_agent_scans_total{node="cpu",result="no-gpu"}', values: 0+1x60}
      - {series: 'gputopo_agent_scans_total{node="a",result="failed"}', values: 3+0x60}
      - {series: 'gputopo_agent_write_errors_total{node="a"}', values: 1+0x60}
      - {series: 'gputopo_agent_degraded_gpus{node="a"}', values: 0+0x60}
      - {series: 'gputopo_agent_plugin_refused{node="a"}', values: 0+0x60}
      - {series: 'gputopo_agent_plugin_devices{node="a",health="healthy"}', values: 3+0x60}
      - {series: 'gputopo_agent_plugin_devices{node="a",health="unhealthy"}', values: 0+0x60}
      - {series: 'gputopo_operator_cache_age_seconds{pod="a",resource="nodes"}', values: 0+0x30 30 0+0x30}
      - {series: 'gputopo_operator_policy_unknown_fields{policy="p"}', values: 0+0x60}
      - {series: 'gputopo_operator_pods{policy="p",state="outdated"}', values: 3+0x30 0+0x30}
      - {series: 'gputopo_operator_clique_nodes{clique="c",state="ready"}', values: 4+0x60}
      - {series: 'gputopo_operator_clique_nodes{clique="c",state="not-ready"}', values: 0+0x60}
      - {series: 'gputopo_operator_nodes_without_topology', values: 0+0x20 1+0x5 0+0x35}
      - {series: 'gputopo_agent_failed_nvml_calls{node="a"}', values: 0+0x60}
      - {series: 'gputopo_agent_degraded{node="a"}', values: 0+0x60}
      - {series: 'gputopo_agent_degraded{node="port-down"}', values: 0+0x60}
      - {series: 'gputopo_agent_degraded_gpus{node="port-down"}', values: 0+0x60}
      - {series: 'gputopo_agent_fabric_state{node="a",state="ready"}', values: 1+0x60}
      - {series: 'gputopo_agent_probes_total{node="a",result="passed"}', values: 0+1x60}
      - {series: 'gputopo_agent_probes_total{node="a",result="failed"}', values: 0+0x60}
      - {series: 'gputopo_agent_allreduce_ruled_out{node="b",shape="h100"}', values: 0+0x60}
      - {series: 'gputopo_agent_allreduce_gbytes{node="a",shape="h100"}', values: 430+0x60}
      - {series: 'gputopo_agent_allreduce_gbytes{node="b",shape="h100"}', values: 470+0x60}
      - {series: 'gputopo_agent_allreduce_gbytes{node="c",shape="h100"}', values: 475+0x60}
      - {series: 'gputopo_agent_allreduce_gbytes{node="d",shape="l40s"}', values: 20+0x60}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 40m
        exp_samples: []
  - name: sick
    interval: 1m
    input_series:
      - {series: 'up{job="gputopo-operator"}', values: 0+0x60}
      - {series: 'up{job="gputopo-agent",node="a"}', values: 0+0x60}
      - {series: 'gputopo_operator_leader{pod="a"}', values: 0+0x60}
      - {series: 'gputopo_operator_leader{pod="b"}', values: 0+0x60}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="bindings.gputopo.dev"}', values: 7+1x60}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="other.example.com"}', values: 0+1x60}
      - {series: 'gputopo_operator_admissions_total{result="patched"}', values: 0+9x60}
      - {series: 'gputopo_operator_admissions_total{result="error"}', values: 2+1x60}
      - {series: 'gputopo_operator_admission_duration_seconds_bucket{step="binding",le="0.5"}', values: 0+50x60}
      - {series: 'gputopo_operator_admission_duration_seconds_bucket{step="binding",le="1.0"}', values: 0+100x60}
      - {series: 'gputopo_operator_admission_duration_seconds_bucket{step="binding",le="+Inf"}', values: 0+100x60}
      - {series: 'gputopo_operator_certificate_expiry_timestamp_seconds', values: 90000+0x60}
      - {series: 'gputopo_operator_pods{policy="p",state="tuned"}', values: 5+0x60}
      - {series: 'gputopo_operator_pods{policy="p",state="missed"}', values: 1+0x60}
      - {series: 'gputopo_agent_scans_total{node="cpu",result="no-gpu"}', values: 0+1x60}
      - {series: 'gputopo_agent_scans_total{node="a",result="failed"}', values: 3+1x60}
      - {series: 'gputopo_agent_write_errors_total{node="a"}', values: 1+1x60}
      - {series: 'gputopo_agent_degraded_gpus{node="a"}', values: 1+0x60}
      - {series: 'gputopo_agent_plugin_refused{node="a"}', values: 1+0x60}
      - {series: 'gputopo_agent_plugin_devices{node="a",health="healthy"}', values: 3+0x60}
      - {series: 'gputopo_agent_plugin_devices{node="a",health="unhealthy"}', values: 1+0x60}
      - {series: 'gputopo_operator_cache_age_seconds{pod="a",resource="nodes"}', values: 0+60x60}
      - {series: 'gputopo_operator_policy_unknown_fields{policy="p"}', values: 2+0x60}
      - {series: 'gputopo_operator_pods{policy="p",state="outdated"}', values: 3+0x420}
      - {series: 'gputopo_operator_clique_nodes{clique="c",state="ready"}', values: 3+0x60}
      - {series: 'gputopo_operator_clique_nodes{clique="c",state="not-ready"}', values: 1+0x60}
      - {series: 'gputopo_operator_nodes_without_topology', values: 1+0x60}
      - {series: 'gputopo_agent_failed_nvml_calls{node="a"}', values: 2+0x60}
      - {series: 'gputopo_agent_degraded{node="a"}', values: 1+0x60}
      - {series: 'gputopo_agent_degraded{node="port-down"}', values: 1+0x60}
      - {series: 'gputopo_agent_degraded_gpus{node="port-down"}', values: 0+0x60}
      - {series: 'gputopo_agent_fabric_state{node="a",state="pending"}', values: 1+0x60}
      - {series: 'gputopo_agent_probes_total{node="a",result="passed"}', values: 0+1x60}
      - {series: 'gputopo_agent_probes_total{node="a",result="failed"}', values: 0+0x10 1+0x50}
      - {series: 'gputopo_agent_allreduce_ruled_out{node="b",shape="h100"}', values: 1+0x60}
      - {series: 'gputopo_agent_allreduce_gbytes{node="a",shape="h100"}', values: 210+0x60}
      - {series: 'gputopo_agent_allreduce_gbytes{node="b",shape="h100"}', values: 470+0x60}
      - {series: 'gputopo_agent_allreduce_gbytes{node="c",shape="h100"}', values: 475+0x60}
      - {series: 'gputopo_agent_allreduce_gbytes{node="d",shape="l40s"}', values: 20+0x60}
      - {series: 'gputopo_agent_last_fault_timestamp_seconds{node="a",device="GPU3",kind="hardware-thermal"}', values: 0+60x60}
      - {series: 'gputopo_agent_last_fault_timestamp_seconds{node="b",device="GPU3",kind="power-brake"}', values: 0+0x60}
      - {series: 'gputopo_agent_last_fault_timestamp_seconds{node="a",device="mlx5_0:1",kind="rdma-flaps"}', values: 0+0x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="GputopoGpuThrottled"}', value: 1}
          - {labels: '{alertname="GputopoLinkErrors"}', value: 1}
          - {labels: '{alertname="GputopoOperatorDown"}', value: 1}
          - {labels: '{alertname="GputopoNoLeader"}', value: 1}
          - {labels: '{alertname="GputopoWebhookUnreachable"}', value: 1}
          - {labels: '{alertname="GputopoAdmissionErrors"}', value: 1}
          - {labels: '{alertname="GputopoBindingsSlow"}', value: 1}
          - {labels: '{alertname="GputopoCertificateExpiring"}', value: 1}
          - {labels: '{alertname="GputopoPodsMissed"}', value: 1}
          - {labels: '{alertname="GputopoAgentDown"}', value: 1}
          - {labels: '{alertname="GputopoScansFailing"}', value: 1}
          - {labels: '{alertname="GputopoAgentCannotPublish"}', value: 1}
          - {labels: '{alertname="GputopoGpuDegraded"}', value: 2}
          - {labels: '{alertname="GputopoPluginRefused"}', value: 1}
          - {labels: '{alertname="GputopoDeviceUnhealthy"}', value: 1}
          - {labels: '{alertname="GputopoCacheStale"}', value: 1}
          - {labels: '{alertname="GputopoPolicyUnknownFields"}', value: 1}
          - {labels: '{alertname="GputopoCliqueNotReady"}', value: 1}
          - {labels: '{alertname="GputopoNodesWithoutTopology"}', value: 1}
          - {labels: '{alertname="GputopoNvmlCallsFailing"}', value: 1}
          - {labels: '{alertname="GputopoFabricNotReady"}', value: 1}
          - {labels: '{alertname="GputopoProbeFailed"}', value: 2}
          - {labels: '{alertname="GputopoAllReduceSlow"}', value: 1}
      - expr: count by (alertname, policy) (ALERTS{alertname="GputopoPodsOutdated",alertstate="firing"})
        eval_time: 370m
        exp_samples:
          - {labels: '{alertname="GputopoPodsOutdated",policy="p"}', value: 1}
    alert_rule_test:
      - alertname: GputopoAllReduceSlow
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, node: a, shape: h100}
            exp_annotations:
              summary: The all-reduce of a is well below its peers'.
              description: >-
                It measured 210 GB/s, which is less than 70% of the median of the nodes with the same hardware.
                See docs/guides/runbook.md#gputopoallreduceslow
