package dev.gputopo.operator.mutation;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.operator.mutation.pod.PodJson;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NodePoolsTest {
  private static final String POOLS =
      """
      {ibHca: None, env: {GLOO_SOCKET_IFNAME: {default: eth0}}, nodePools: [
        {name: h100, nodeSelector: {matchLabels: {pool: h100}}, env: {NCCL_SOCKET_IFNAME: bond0, NCCL_IB_HCA: mlx5, GLOO_SOCKET_IFNAME: bond0, NCCL_ALGO: Tree}},
        {name: rest, nodeSelector: {matchExpressions: [{key: pool, operator: In, values: [h100, l40s]}]}, env: {NCCL_SOCKET_IFNAME: ens5}}]}
      """;

  private final TestCluster cluster =
      TestCluster.under(POOLS)
          .add("h100", "hgx-h100")
          .add("l40s", "l40s-quad")
          .add("desk", "rtx4090-pair");

  @ParameterizedTest
  @CsvSource({
    "h100, h100, bond0, mlx5, bond0",
    "l40s, rest, ens5, '', eth0",
    "desk, , '', '', eth0"
  })
  void aPodGetsTheVariablesOfTheFirstPoolThatItsNodeIsIn(
      String node, String pool, String socket, String hca, String gloo) {
    Decision decision = cluster.preview(Pods.pod(Pods.VLLM), node).decisions().getFirst();

    assertThat(decision.pool()).isEqualTo(pool);
    assertThat(decision.env())
        .containsEntry("NCCL_SOCKET_IFNAME", socket)
        .containsEntry("NCCL_IB_HCA", hca)
        .containsEntry("GLOO_SOCKET_IFNAME", gloo);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "{nodeSelector: {pool: l40s}} | NCCL_SOCKET_IFNAME",
        "{nodeSelector: {pool: desk}} | ''",
        "{nodeSelector: {pool: h100}} | NCCL_ALGO NCCL_IB_HCA NCCL_SOCKET_IFNAME",
        "{nodeSelector: {zone: a}} | NCCL_CONF_FILE NCCL_IB_HCA NCCL_SOCKET_IFNAME",
        "{affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:"
            + " {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: NotIn, values:"
            + " [h100]}]}]}}}} | NCCL_SOCKET_IFNAME"
      })
  void aPodWhoseSelectorRulesAPoolOutGetsNoSlotForIt(String spec, String slots) {
    ObjectNode pod = Pods.pod(Pods.VLLM);
    pod.withObject("/spec").setAll(Pods.yaml(spec));

    assertThat(
            TestCluster.env(cluster.create(pod)).keySet().stream()
                .filter(name -> name.matches("NCCL_(?!P2P).*"))
                .sorted()
                .collect(joining(" ")))
        .isEqualTo(slots);
  }

  @Test
  void ranksThatCanLandInDifferentPoolsShareWhatMustAgreeAndAreWarned() {
    ObjectNode rank = Pods.pod(Pods.VLLM);
    rank.withObject("/metadata/labels").put("ray.io/cluster", "job");

    ObjectNode first = cluster.run(rank, "h100");
    ObjectNode second = cluster.run(rank, "l40s");

    assertThat(cluster.warnings)
        .anyMatch(warning -> warning.contains("ranks must agree on NCCL_ALGO"));
    assertThat(TestCluster.env(first))
        .doesNotContainKey("NCCL_ALGO")
        .containsEntry("NCCL_SOCKET_IFNAME", "bond0");
    assertThat(TestCluster.env(second))
        .doesNotContainKey("NCCL_ALGO")
        .containsEntry("NCCL_SOCKET_IFNAME", "ens5");
    assertThat(cluster.drift(first).unreached())
        .anyMatch(sentence -> sentence.contains("NCCL_ALGO"));
    assertThat(cluster.drift(second).disagreements()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"h100, NCCL_ALGO=Tree", "l40s, ''", "desk, ''"})
  void aVariableThatMustNotBeEmptyIsALineOfTheFileInItsPoolAlone(String node, String line) {
    ObjectNode pod = cluster.run(Pods.pod(Pods.VLLM), node);

    assertThat(pod.at("/spec/containers/0/env").findValuesAsText("name"))
        .doesNotContain("NCCL_ALGO");
    assertThat(new PodJson(pod).annotation("gputopo.dev/server.nccl-conf").strip()).isEqualTo(line);
    assertThat(TestCluster.env(pod))
        .containsEntry("NCCL_CONF_FILE", line.isEmpty() ? "" : "/gputopo-nccl/nccl.conf");
  }

  @Test
  void aUsersOwnFileIsKeptAndTheVariableIsUnreached() {
    Decision decision =
        cluster
            .preview(
                Pods.pod(
                    Pods.VLLM.replace(
                        "command", "env: [{name: NCCL_CONF_FILE, value: /my.conf}], command")),
                "h100")
            .decisions()
            .getFirst();

    assertThat(decision.env()).doesNotContainKeys("NCCL_CONF_FILE", "NCCL_ALGO");
    assertThat(decision.unreached())
        .anyMatch(
            sentence -> sentence.contains("NCCL_ALGO") && sentence.contains("NCCL_CONF_FILE"));
  }

  @Test
  void aMachineFromAFileIsInThePoolThatThePodSelects() {
    ObjectNode pod = Pods.pod(Pods.VLLM);
    pod.withObject("/spec/nodeSelector").put("pool", "h100");

    assertThat(Pods.settle(pod, "hgx-h100", Pods.policy("p", POOLS)).decisions().getFirst().pool())
        .isEqualTo("h100");
  }
}
