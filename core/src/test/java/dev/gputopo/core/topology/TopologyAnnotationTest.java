package dev.gputopo.core.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.Machines;
import dev.gputopo.core.label.NodeLabel;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

public class TopologyAnnotationTest {
  /**
   * Every field of version 1. Nodes in the field hold this form: never edit it, only add others.
   */
  private static final String VERSION_1 =
      """
      {"version":1,"vendor":"nvidia","gpus":[\
      {"index":0,"cpuAffinity":"0-71","numaNode":0,"nvlinkGbytes":900.0},\
      {"index":1,"nvlinkGbytes":850.5,"mig":true,"degraded":true}],\
      "nics":[{"name":"mlx5_0","paths":"PIX ?","activePorts":[{"linkLayer":"infiniband","gbits":400.0}]}],\
      "links":[[],[18]],"paths":["","SYS"],"p2p":["","PASS"],"nvswitch":true,\
      "fabric":{"state":"ready","clique":"0a1b2c3d-0000-4000-8000-00000000000f.32766"},"imex":"verified"}\
      """;

  /** The same version, with the fields that NVML and sysfs fill. Never edit this one either. */
  public static final String VERSION_1_WITH_DETAILS =
      """
      {"version":1,"vendor":"nvidia","gpus":[\
      {"index":0,"cpuAffinity":"0-35","numaNode":0,"nvlinkGbytes":50.0,"degraded":true,"name":"NVIDIA GB200",\
      "busId":"0000:1a:00.0","nvlinks":{"active":1,"inactive":1,"gbytesPerLink":50.0},\
      "pcie":{"maxGeneration":5,"width":8,"maxWidth":16,"slotWidth":8,"iommu":"translated","acs":true},\
      "fabric":{"state":"completed","status":"Success","clusterUuid":"0a1b2c3d-0000-4000-8000-00000000000f",\
      "cliqueId":2,"health":"healthy"}},\
      {"index":1,"cpuAffinity":"0-71","numaNode":1,"nvlinkGbytes":100.0,"mig":true,"degraded":true,"name":"NVIDIA GB200",\
      "busId":"0000:2a:00.0","nvlinks":{"active":2,"inactive":0,"gbytesPerLink":50.0},\
      "pcie":{"maxGeneration":5,"width":8,"maxWidth":16},\
      "fabric":{"state":"completed","status":"Success","clusterUuid":"0a1b2c3d-0000-4000-8000-00000000000f",\
      "cliqueId":2,"health":"limited","faults":["limited-bandwidth"]}}],\
      "nics":[{"name":"mlx5_0","paths":"PHB SYS","activePorts":[{"linkLayer":"infiniband","gbits":400.0}],\
      "ports":[{"number":1,"state":"active","linkLayer":"infiniband","gbits":400.0},\
      {"number":2,"state":"down","linkLayer":"roce","gbits":2.5}]}],\
      "links":[[],[1]],"paths":["","SYS"],"p2p":["","OK"],"nvswitch":true,\
      "fabric":{"state":"ready","clique":"0a1b2c3d-0000-4000-8000-00000000000f.2"},"imex":"supported","imexChannels":[0]}\
      """;

  @Test
  void version1WithDetailsOpensWhole() {
    assertThat(TopologyAnnotation.write(TopologyAnnotation.read(VERSION_1_WITH_DETAILS)))
        .isEqualTo(VERSION_1_WITH_DETAILS);
  }

  @Test
  void version1OpensWhole() {
    NodeTopology topology = TopologyAnnotation.read(VERSION_1);

    assertThat(topology.gpus())
        .containsExactly(
            new Gpu(0, "0-71", 0, 900.0, false, false, false, false, null, null, null, null, null),
            new Gpu(1, null, null, 850.5, true, true, false, false, null, null, null, null, null));
    assertThat(topology.links().get(0, 1)).isEqualTo(18);
    assertThat(TopologyAnnotation.write(topology)).isEqualTo(VERSION_1);
  }

  @Test
  void wsl2AndTheFaultsAreAddedWithoutANewVersion() {
    String stored = VERSION_1.replaceFirst("}$", ",\"wsl2\":true,\"faults\":[\"GPU1 is slow\"]}");
    NodeTopology topology = TopologyAnnotation.read(stored);

    assertThat(topology.wsl2()).isTrue();
    assertThat(topology.degradedReasons()).containsExactly("GPU1 is slow");
    assertThat(TopologyAnnotation.write(topology)).isEqualTo(stored);
  }

  @Test
  void anAnnotationWithoutFaultsStillSaysWhyItIsDegraded() {
    assertThat(TopologyAnnotation.read(VERSION_1.replace("ready", "unhealthy")).degradedReasons())
        .containsExactly("GPU1 has a link that is down or slow", "the NVLink fabric is unhealthy");
  }

  @Test
  void fieldsOfALaterReleaseAreIgnored() {
    String later = VERSION_1.replace("{\"", "{\"later\":{\"a\":[1]},\"");

    assertThat(TopologyAnnotation.read(later)).isEqualTo(TopologyAnnotation.read(VERSION_1));
  }

  @Property(tries = 100, seed = "1")
  void everyTopologySurvivesARoundTrip(@ForAll long seed) {
    var random = new Random(seed);
    NodeTopology topology =
        Machines.of(
            1 + random.nextInt(16),
            _ -> random.nextInt(19),
            _ -> List.of(P2pStatus.values()).get(random.nextInt(5)),
            List.of(PciePath.values()).get(random.nextInt(6)));

    assertThat(TopologyAnnotation.read(TopologyAnnotation.write(topology))).isEqualTo(topology);
  }

  @Property(tries = 2000, seed = "2")
  void corruptionIsRefusedAsBadInputOrStillGivesValidLabels(@ForAll long seed) {
    var random = new Random(seed);
    var values =
        Pattern.compile("\"[^\"]*\"|[\\d.]+|true|\\[[^\\[\\]]*\\]|\\{[^{}]*\\}").matcher(VERSION_1);
    if (!values.find(random.nextInt(VERSION_1.length() - 12))) {
      return;
    }
    List<String> junk =
        List.of("null", "-1", "1e99", "\"\"", "\"a b/c\"", "[]", "[null]", "{}", "");
    String corrupt =
        VERSION_1.substring(0, values.start())
            + junk.get(random.nextInt(junk.size()))
            + VERSION_1.substring(values.end());
    try {
      assertThat(NodeLabel.of(TopologyAnnotation.read(corrupt)).values())
          .allMatch(v -> v.matches("\\w[\\w.-]{0,62}"));
    } catch (BadInputException refusal) {
      assertThat(refusal.getMessage()).isNotBlank();
    }
  }

  @Test
  void anotherVersionAndOversizedOrDeepInputAreRefused() {
    assertThatThrownBy(() -> TopologyAnnotation.read("{\"version\":2,\"gpus\":7}"))
        .hasMessageContaining("version 2");
    assertThatThrownBy(() -> TopologyAnnotation.read(" ".repeat(1 << 20)))
        .hasMessageContaining("limit");
    assertThatThrownBy(() -> TopologyAnnotation.read("[".repeat(9999)))
        .hasMessageContaining("nested");
    assertThatThrownBy(() -> TopologyAnnotation.read("")).hasMessageContaining("no version");
  }
}
