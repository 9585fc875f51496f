package dev.gputopo.operator.admission;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.operator.cluster.ImaginedCluster;
import dev.gputopo.operator.cluster.KnownNode;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.policy.PolicySchema;
import java.nio.file.Path;
import java.util.List;

/** Pods and a one-node cluster for tests of the two steps. */
final class Pods {
  static final ObjectMapper YAML = new YAMLMapper();
  static final Path ROOT = Path.of(System.getProperty("gputopo.root"));
  static final String VLLM =
      "{name: server, command: [vllm, serve, m], resources: {limits: {nvidia.com/gpu: 2}}}";

  private Pods() {}

  static ObjectNode yaml(String text) {
    try {
      return (ObjectNode) YAML.readTree(text);
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(e);
    }
  }

  static ObjectNode pod(String... containers) {
    return yaml(
        "{metadata: {name: p}, spec: {containers: [" + String.join(",", containers) + "]}}");
  }

  static Policy policy(String name, String spec) {
    return PolicySchema.read(
        yaml(
            "{apiVersion: gputopo.dev/v1alpha1, metadata: {name: %s}, spec: %s}"
                .formatted(name, spec)));
  }

  static ImaginedCluster cluster(String sample, Policy... policies) {
    NodeTopology topology = Capture.read(ROOT.resolve("samples/" + sample + ".txt")).topology();
    return new ImaginedCluster(List.of(policies), KnownNode.of("node", topology));
  }

  static Outcome settle(ObjectNode pod, String sample, Policy... policies) {
    return new PodTuner(cluster(sample, policies)).throughBothSteps(pod, "default", "node");
  }
}
