package dev.gputopo.operator.mutation;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.topology.AllReduce;
import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.tuning.Profile;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.operator.model.NodeInfo;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the all-reduce probe found, as it reaches pods. */
class MeasuredSettingsTest {
  private static NodeTopology measured(
      String sample, NcclSetting winner, NcclSetting.P2p table, double gbytes) {
    return TestCluster.sample(sample)
        .withAllReduce(
            new AllReduce(
                new AllReduce.Result(winner, NcclSetting.of(table), gbytes, gbytes, 8.0, true),
                null,
                null,
                List.of()));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "l40s-quad | OFF | SYS | {}                  | PCIE_P2P | SYS | true",
        "l40s-quad | OFF | SYS | {pcieP2P: Never}    | NO_P2P   | ''  | true",
        "l40s-quad | OFF | SYS | {p2pLevel: PHB}     | PCIE_P2P | PHB | true",
        "l40s-quad | OFF | OFF | {pcieP2P: Reported} | NO_P2P   | ''  | false",
        "hgx-h100  | NVL | NVL | {}                  | NVLINK   | NVL | false"
      })
  void theWinnerCorrectsTheTableAndNeverTurnsCustomAllReduceOn(
      String sample,
      NcclSetting.P2p table,
      NcclSetting.P2p winner,
      String policy,
      Profile profile,
      String level,
      boolean flagged) {
    Decision decision =
        TestCluster.under(policy)
            .add("node", measured(sample, NcclSetting.of(winner), table, 21), "{}")
            .preview(Pods.pod(Pods.VLLM), "node")
            .decisions()
            .getFirst();

    assertThat(decision.profile()).isEqualTo(profile);
    assertThat(decision.env()).containsEntry(Variables.P2P_LEVEL, level);
    assertThat(decision.argv().contains(AllReduceFlag.OPTION)).isEqualTo(flagged);
    assertThat(decision.reason()).contains("measured: 21 GB/s with P2P, 8 without");
  }

  /** 0.2.0 compared only the large message, and stored no other. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "[] | NVLINK | false",
        "[{p2p: sys}] | NVLINK | false",
        "[{p2p: nvl}] | NO_P2P | true"
      })
  void p2pOffInAnAnnotationOfTheLastReleaseHoldsOnlyWhereP2pFailed(
      String ruledOut, Profile profile, boolean flagged) {
    NodeTopology node =
        TestCluster.sample(
            "hgx-h100",
            "{allReduce: {all: {winner: {p2p: 'off'}, table: {p2p: nvl}, gbytes: 400, withP2p: 300, withoutP2p: 400}, ruledOut: %s}}"
                .formatted(ruledOut));

    Decision decision =
        TestCluster.under("{}")
            .add("node", node, "{}")
            .preview(Pods.pod(Pods.VLLM), "node")
            .decisions()
            .getFirst();

    assertThat(decision.profile()).isEqualTo(profile);
    assertThat(decision.argv().contains(AllReduceFlag.OPTION)).isEqualTo(flagged);
  }

  @Test
  void nvlsIsTurnedOffForAPodButOnlyReportedForARank() {
    TestCluster cluster =
        TestCluster.under("{}")
            .add(
                "node",
                measured(
                    "hgx-h100",
                    new NcclSetting(NcclSetting.P2p.NVL, true, false),
                    NcclSetting.P2p.NVL,
                    300),
                "{}");
    ObjectNode rank = Pods.pod(Pods.VLLM);
    rank.withObject("/metadata/labels").put("ray.io/cluster", "job");

    Decision ofRank = cluster.preview(rank, "node").decisions().getFirst();

    assertThat(TestCluster.env(cluster.run(Pods.pod(Pods.VLLM), "node")))
        .containsEntry("NCCL_NVLS_ENABLE", "0");
    assertThat(ofRank.env()).doesNotContainKey("NCCL_NVLS_ENABLE");
    assertThat(ofRank.unreached())
        .singleElement()
        .asString()
        .contains("NCCL_NVLS_ENABLE=0 on every rank");
  }

  @Test
  void nodesThatDifferOnlyInTheirRatesAreOfOneKind() {
    NcclSetting nvlink = NcclSetting.of(NcclSetting.P2p.NVL);

    assertThat(NodeInfo.of("a", measured("hgx-h100", nvlink, nvlink.p2p(), 470)).kind())
        .isEqualTo(NodeInfo.of("b", measured("hgx-h100", nvlink, nvlink.p2p(), 472)).kind());
  }
}
