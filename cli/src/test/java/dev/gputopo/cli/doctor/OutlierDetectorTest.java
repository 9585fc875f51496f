package dev.gputopo.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.hardware.RecentFaults;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.diagnosis.Doctor;
import dev.gputopo.diagnosis.result.Finding;
import dev.gputopo.operator.model.NodeInfo;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;

class OutlierDetectorTest {
  private static NodeTopology pair(int links, String fields) {
    return TopologyAnnotation.read(
        "{'version':1,'vendor':'nvidia','gpus':[{'index':0},{'index':1}],'links':[[],[%d]]%s}"
            .formatted(links, fields)
            .replace('\'', '"'));
  }

  @Test
  void theOddOneIsTheRarerAndInATieTheWeaker() {
    NodeTopology whole = pair(18, "");
    NodeTopology odd = pair(17, "");

    assertThat(OutlierDetector.among(Map.of("a", whole, "b", odd, "c", whole)))
        .isEqualTo(Map.of("b", List.of("17 links on its weakest GPU, where 2 peers have 18")));
    assertThat(OutlierDetector.among(Map.of("a", whole, "b", odd))).containsOnlyKeys("b");
    assertThat(OutlierDetector.among(Map.of("a", whole, "b", odd, "c", odd))).containsOnlyKeys("a");
    assertThat(OutlierDetector.among(Map.of("a", whole, "b", whole))).isEmpty();
  }

  @Test
  void aNodeWhoseAllReduceIsWellBelowItsPeersIsNamed() {
    IntFunction<NodeTopology> measured =
        gbytes ->
            pair(
                4,
                ",'allReduce':{'all':{'winner':{'p2p':'nvl'},'table':{'p2p':'nvl'},'gbytes':%d}}"
                    .formatted(gbytes));
    Map<String, NodeTopology> nodes =
        Map.of("a", measured.apply(90), "b", measured.apply(40), "c", measured.apply(85));
    var doctor = new Doctor();

    NodeDoctor.slowAmong(
        nodes.entrySet().stream()
            .map(
                node ->
                    new GpuNode(
                        NodeInfo.of(node.getKey(), node.getValue()),
                        Optional.of(node.getValue()),
                        "",
                        2,
                        false,
                        "",
                        RecentFaults.NONE))
            .toList(),
        _ -> true,
        doctor.hits());

    assertThat(doctor.diagnosis().findings()).extracting(Finding::subject).containsExactly("b");
    assertThat(OutlierDetector.among(nodes)).containsOnlyKeys("b");
  }
}
