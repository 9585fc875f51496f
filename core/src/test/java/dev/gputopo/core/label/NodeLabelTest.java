package dev.gputopo.core.label;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.Machines;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PciePath;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NodeLabelTest {
  private static String labels(NodeTopology topology) {
    return NodeLabel.of(topology).entrySet().stream()
        .map(label -> label.getKey().replace("gputopo.dev/", "") + "=" + label.getValue())
        .collect(joining(" "));
  }

  @ParameterizedTest
  @CsvSource({
    "rtx3090-bridged, vendor=nvidia gpu-count=2 nvlink=full mesh-size=2",
    "rtx4090-pair, vendor=nvidia gpu-count=2 nvlink=none mesh-size=1 p2p=none",
    "rtx3090-two-bridges, vendor=nvidia gpu-count=4 nvlink=partial mesh-size=2 p2p=none",
    "l40s-quad, vendor=nvidia gpu-count=4 nvlink=none mesh-size=1 p2p=reported",
    "hgx-h100, vendor=nvidia gpu-count=8 nvlink=full mesh-size=8 nvswitch=true"
  })
  void eachSampleHasExactlyTheseLabels(String sample, String expected) {
    assertThat(labels(Machines.sample(sample))).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "OK,NO,partial",
    "OK,PASS,reported",
    "PASS,PASS,verified",
    "PASS,FAIL,broken",
    "NO,NO,none",
    "NO,UNKNOWN,",
    "PASS,UNKNOWN,"
  })
  void p2pSumsUpThePairs(P2pStatus first, P2pStatus others, String expected) {
    NodeTopology topology =
        Machines.of(3, _ -> 0, pair -> pair.high() == 1 ? first : others, PciePath.PHB);

    assertThat(NodeLabel.of(topology).get("gputopo.dev/p2p")).isEqualTo(expected);
  }

  @Test
  void aLinkThatFailedTheProbeIsNoLink() {
    assertThat(labels(Machines.linked(2, _ -> 4, P2pStatus.FAIL)))
        .endsWith("nvlink=none mesh-size=1 p2p=broken");
  }

  @Test
  void amdLinksAreXgmi() {
    assertThat(labels(Machines.stored("'vendor':'amd','links':[[],[1]]")))
        .isEqualTo("vendor=amd gpu-count=2 xgmi=full mesh-size=2");
  }

  @Test
  void speedsFabricAndRdmaAreLabelledWhenKnown() {
    NodeTopology topology =
        Machines.stored(
            """
            'gpus':[{'index':0,'nvlinkGbytes':478.1},{'index':1,'nvlinkGbytes':451.6,'degraded':true}],
            'fabric':{'state':'ready','clique':'00000001-0000-0000-0000-00000000000a.7'},'imex':'supported',
            'nics':[{'name':'a','paths':'PIX SYS','activePorts':[{'linkLayer':'roce','gbits':2.5},{'linkLayer':'infiniband','gbits':200}]}]
            """);

    assertThat(labels(topology))
        .isEqualTo(
            "vendor=nvidia gpu-count=2 nvlink-gbytes=451 fabric=ready"
                + " clique=00000001-0000-0000-0000-00000000000a.7 imex=supported rdma=mixed"
                + " rdma-gbits=202 degraded=true");
  }
}
