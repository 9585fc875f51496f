package dev.gputopo.diagnosis.check.settings;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Machines;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.diagnosis.Logs;
import dev.gputopo.diagnosis.TestPods;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.result.Finding;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class VariableChecksTest {
  /** Two bridged GPUs, with mlx5_0 active and mlx5_1 down. */
  private static final NodeTopology INFINIBAND =
      Machines.stored(
          """
          'links':[[],[4]],'nics':[
           {'name':'mlx5_0','paths':'PIX SYS','activePorts':[{'linkLayer':'infiniband','gbits':400}],
            'ports':[{'number':1,'state':'active','linkLayer':'infiniband'}]},
           {'name':'mlx5_1','paths':'SYS PIX','ports':[{'number':1,'state':'down'}]}]
          """);

  private static String found(String variables, NodeTopology node, boolean multiNode) {
    ObjectNode pod = TestPods.pod(multiNode, 2, "{}", "{}");
    Stream.of(variables.split(" "))
        .map(item -> item.split("=", 2))
        .forEach(
            item ->
                pod.withArray("/spec/containers/0/env")
                    .addObject()
                    .put("name", item[0])
                    .put("value", item[1]));
    JobFacts facts = JobFacts.ofManifest(TestPods.on(pod, Optional.of(node)), "");
    var hits = new Hits();
    new VariableChecks().run(facts, hits);
    return hits.all().stream()
        .map(hit -> hit.finding(facts))
        .map(one -> one.level().text() + " " + one.check())
        .collect(joining(", "));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          NCCL_SOCKET_IFNAME=lo            | problem local-interface   | ''
          NCCL_SOCKET_IFNAME==lo,docker0   | problem local-interface   | ''
          GLOO_SOCKET_IFNAME=lo            | problem local-interface   | ''
          NCCL_SOCKET_IFNAME=^lo,docker0   | ''                        | ''
          NCCL_SOCKET_IFNAME=eth0,lo       | ''                        | ''
          NCCL_IB_DISABLE=1                | problem rdma-disabled     | note rdma-disabled
          NCCL_NET=Socket                  | problem rdma-disabled     | note rdma-disabled
          NCCL_IB_DISABLE=0                | ''                        | ''
          NCCL_IB_HCA=mlx5                 | ''                        | ''
          NCCL_IB_HCA==mlx5_0:1            | ''                        | ''
          NCCL_IB_HCA=^mlx5_7              | ''                        | ''
          NCCL_IB_HCA=$(DEVICES)           | ''                        | ''
          NCCL_IB_HCA==mlx5                | problem no-such-hca       | problem no-such-hca
          NCCL_IB_HCA=^mlx5                | problem no-such-hca       | problem no-such-hca
          NCCL_IB_HCA=mlx5_1               | problem no-such-hca       | problem no-such-hca
          NCCL_IB_HCA=mlx5_0,mlx5_9        | problem no-such-hca       | note no-such-hca
          """)
  void aNetworkSettingHurtsMostWhereTheJobSpansNodes(
      String variables, String onSeveralNodes, String onOne) {
    assertThat(found(variables, INFINIBAND, true)).isEqualTo(onSeveralNodes);
    assertThat(found(variables, INFINIBAND, false)).isEqualTo(onOne);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          NCCL_NVLS_ENABLE=true                                | problem misread-value
          NCCL_IB_TIMEOUT=long                                 | problem misread-value
          NCCL_P2P_DISABLE=false                               | note misread-value
          NCCL_IB_TIMEOUT=0x16 NCCL_P2P_DISABLE=               | ''
          NCCL_NET_GDR_LEVEL=NODE                              | problem misread-value
          NCCL_P2P_LEVEL=XGMI                                  | note misread-value
          NCCL_P2P_DISBALE=1                                   | problem misspelt-variable
          NCCL_NVLS_DISABLE=1                                  | problem misspelt-variable
          NCL_DEBUG=INFO                                       | problem misspelt-variable
          NCCL_VERSION=2.27.3-1 NCCL_FASTRAK_NUM_FLOWS=2       | ''
          NCCL_ASYNC_ERROR_HANDLING=1 NCCL_TIMEOUT=600         | ''
          PYTORCH_ALLOC_CONF=expandable_segments:true          | problem misread-value
          PYTORCH_ALLOC_CONF=max_split_size_mb=512             | problem misread-value
          PYTORCH_ALLOC_CONF=max_split_size_mb:16              | problem misread-value
          PYTORCH_ALLOC_CONF=expandable_segments:False,max_split_size_mb:128 | ''
          NCCL_P2P_DISABLE=1 NCCL_SHM_DISABLE=1                | problem shm-disabled
          NCCL_ALGO=NVLS                                       | problem forced-algorithm
          NCCL_ALGO=Ring NCCL_PROTO=Simple                     | ''
          NCCL_PROTO=LL128                                     | problem forced-algorithm
          """)
  void namesAndValuesAreJudgedAsTheirReaderTakesThem(String variables, String expected) {
    assertThat(found(variables, Machines.sample("l40s-quad"), false)).isEqualTo(expected);
  }

  @Test
  void aMisspeltNameIsGivenItsRightSpellingWithoutANode() {
    List<Finding> found = Logs.findings("NCCL_P2P_DISBALE=1");
    assertThat(found)
        .extracting(Finding::next)
        .containsExactly("The variable is called NCCL_P2P_DISABLE");
  }
}
