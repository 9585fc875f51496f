package dev.gputopo.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.cli.Run;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.hardware.RecentFaults;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.diagnosis.Doctor;
import dev.gputopo.operator.crd.PolicySchema;
import dev.gputopo.operator.model.NodeInfo;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class PolicyChecksTest {
  @Test
  void aVendorThatNoPolicyCoversIsNamed() {
    NodeTopology amd =
        TopologyAnnotation.read("{\"version\":1,\"vendor\":\"amd\",\"gpus\":[{\"index\":0}]}");
    List<GpuNode> nodes =
        List.of(
            node("hgx", Capture.read(Path.of(Run.sample("hgx-h100"))).topology()),
            node("mi300", amd));
    var doctor = new Doctor();

    PolicyChecks.uncoveredVendors(
        List.of(PolicySchema.defaultPolicy()), nodes, List.of(), doctor.hits());

    assertThat(doctor.diagnosis().findings())
        .extracting(one -> one.subject() + ": " + one.cause())
        .containsExactly(
            "mi300: no policy covers amd.com/gpu, so the pods that use these GPUs are not tuned");
  }

  private static GpuNode node(String name, NodeTopology machine) {
    return new GpuNode(
        NodeInfo.of(name, machine),
        Optional.of(machine),
        "",
        machine.gpus().size(),
        false,
        "",
        RecentFaults.NONE);
  }
}
