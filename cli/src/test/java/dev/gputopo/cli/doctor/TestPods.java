package dev.gputopo.cli.doctor;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.cli.Run;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.OfflineClusterView;
import dev.gputopo.operator.mutation.RunningContainers;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.PodParser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Pods for the checks that need no cluster. JSON is written with single quotes. */
final class TestPods {
  private TestPods() {}

  static ObjectNode json(String text) {
    try {
      return (ObjectNode) new ObjectMapper().readTree(text.replace('\'', '"'));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A rank with four GPUs on a sample machine, or with no node if {@code sample} is empty. */
  static ExaminedPod rank(String name, String sample, String env, String status) {
    ObjectNode json =
        json(
            """
            {'metadata':{'name':'%s','namespace':'default','labels':{'training.kubeflow.org/job-name':'train'}},
             'spec':{'nodeName':'%s','containers':[{'name':'main','image':'train','env':[%s],
               'resources':{'limits':{'nvidia.com/gpu':'4'}}}]},'status':{%s}}
            """
                .formatted(name, sample, env, status));
    Optional<GpuNode> node = sample.isEmpty() ? Optional.empty() : Optional.of(node(sample));
    var pod = new PodJson(json);
    return new ExaminedPod(
        pod,
        PodParser.info(json),
        RunningContainers.of(
            pod, "default", new OfflineClusterView(List.of(), NodeInfo.absent("none"))),
        node,
        Map.of("job", "train"),
        false);
  }

  static GpuNode node(String sample) {
    NodeTopology machine = Capture.read(Path.of(Run.sample(sample))).topology();
    return new GpuNode(
        NodeInfo.of(sample, machine), Optional.of(machine), "", machine.gpus().size(), false);
  }
}
