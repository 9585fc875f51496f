package dev.gputopo.operator.api.v1alpha1;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.P2pTrust;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PolicyDeserializerTest {
  private static final KubernetesSerialization JSON = new KubernetesSerialization();

  private static GpuTopologyPolicy read(String fields) {
    return JSON.unmarshal("metadata: {name: p}\n" + fields, GpuTopologyPolicy.class);
  }

  @Test
  void unknownFieldsAreNamedAndTheRestApplies() {
    GpuTopologyPolicy policy =
        read(
            """
            spec:
              mode: ForceOff
              later: {a: 1}
              placement: {nvlink: Required, rack: Same}
              env: {NCCL_A: {default: x, optical: y}}
            status: {observedGeneration: 3, pods: {tuned: 2, drained: 1}, phase: Done}
            """);

    assertThat(policy.getSpec().mode()).isEqualTo(Mode.FORCE_OFF);
    assertThat(policy.getSpec().placement().nvlink()).isEqualTo(PolicySpec.Strength.REQUIRED);
    assertThat(policy.getSpec().env().get("NCCL_A").otherwise()).isEqualTo("x");
    assertThat(policy.getStatus().pods().tuned()).isEqualTo(2);
    assertThat(policy.unknownFields())
        .containsExactly(
            "spec.later",
            "spec.placement.rack",
            "spec.env.NCCL_A.optical",
            "status.pods.drained",
            "status.phase");
  }

  @Test
  void anUnknownValueGetsItsDefault() {
    GpuTopologyPolicy policy =
        read(
            "spec: {pcieP2P: Measured, p2pLevel: C2C9, minGpus: 0, priority: high, shmSize: Half}");

    assertThat(policy.getSpec().pcieP2P()).isEqualTo(P2pTrust.VERIFIED);
    assertThat(policy.getSpec().p2pLevel()).isNull();
    assertThat(policy.getSpec().minGpus()).isEqualTo(2);
    assertThat(policy.getSpec().priority()).isZero();
    assertThat(policy.getSpec().shmSize()).isNull();
    assertThat(policy.unknownFields()).hasSize(5).contains("spec.pcieP2P: 'Measured'");
  }

  @Test
  void anUnknownActionOnlyAudits() {
    assertThat(read("spec: {action: Warn}").getSpec().action()).isEqualTo(PolicySpec.Action.AUDIT);
  }

  @Test
  void aRequirementWithAnUnknownOperatorMatchesNothing() {
    Selector selector =
        read("spec: {podSelector: {matchExpressions: [{key: a, operator: Gt, values: ['1']}]}}")
            .getSpec()
            .podSelector();

    assertThat(selector.matches(Map.of())).isFalse();
    assertThat(selector.matches(Map.of("a", "2"))).isFalse();
  }

  @Test
  void aKnownPolicyIsWrittenBackAsItWasRead() {
    String spec = "{\"mode\":\"PcieP2P\",\"minGpus\":4,\"leaveAlone\":[\"A\"],\"shmSize\":\"8Gi\"}";
    GpuTopologyPolicy policy = read("spec: " + spec);

    assertThat(policy.unknownFields()).isEmpty();
    assertThat(JSON.asJson(policy)).contains(spec).doesNotContain("unknownFields");
  }

  @Test
  void aSelectorWithAnUnknownFieldMatchesNothing() {
    PolicySpec spec =
        read("""
        spec:
          podSelector: {matchNames: [a]}
          namespaceSelector: {matchLabels: {a: b}, matchFields: {c: d}}
          nodePools: [{name: fast, nodeSelector: {matchExpressions: [{key: a, operator: Exists, unless: c}]}}]
        """)
            .getSpec();

    assertThat(
            List.of(
                spec.podSelector(),
                spec.namespaceSelector(),
                spec.nodePools().getFirst().nodeSelector()))
        .noneMatch(selector -> selector.matches(Map.of()) || selector.matches(Map.of("a", "b")));
  }

  @Test
  void aVariableThatOnlyALaterCrdAllowsIsLeftOut() {
    GpuTopologyPolicy policy =
        read(
            """
            spec:
              env: {LD_PRELOAD: {default: x}, NCCL_DEBUG: {default: WARN}}
              nodePools: [{name: fast, nodeSelector: {}, env: {PATH: x, NCCL_NET: "IB\\nNCCL_ALGO=Tree", NCCL_IB_TC: "106"}}]
            """);

    assertThat(policy.getSpec().env()).containsOnlyKeys("NCCL_DEBUG");
    assertThat(policy.getSpec().nodePools().getFirst().env()).containsOnlyKeys("NCCL_IB_TC");
    assertThat(policy.unknownFields()).hasSize(3).contains("spec.env.LD_PRELOAD");
  }
}
