package dev.gputopo.operator.mutation;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.operator.crd.PolicySchema;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.mutation.pod.PodParser;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.OfflineClusterView;
import java.nio.file.Path;
import java.util.List;

/** Pods and a one-node cluster for tests of the two steps. */
public final class Pods {
  static final ObjectMapper YAML = new YAMLMapper();
  static final Path ROOT = Path.of(System.getProperty("gputopo.root"));
  public static final String VLLM =
      "{name: server, command: [vllm, serve, m], resources: {limits: {nvidia.com/gpu: 2}}}";

  private Pods() {}

  public static ObjectNode yaml(String text) {
    try {
      return (ObjectNode) YAML.readTree(text);
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(e);
    }
  }

  public static ObjectNode pod(String... containers) {
    return yaml(
        "{metadata: {name: p}, spec: {containers: [" + String.join(",", containers) + "]}}");
  }

  public static Policy policy(String name, String spec) {
    return PolicySchema.read(
        yaml(
            "{apiVersion: gputopo.dev/v1alpha1, metadata: {name: %s}, spec: %s}"
                .formatted(name, spec)));
  }

  public static OfflineClusterView cluster(String sample, Policy... policies) {
    NodeTopology topology = Capture.read(ROOT.resolve("samples/" + sample + ".txt")).topology();
    return new OfflineClusterView(List.of(policies), NodeInfo.of("node", topology));
  }

  public static Outcome settle(ObjectNode pod, String sample, Policy... policies) {
    return new PodPreview(cluster(sample, policies)).onNode(pod, "default", "node");
  }

  /** The pod as the operator's cache holds it. */
  public static PodInfo stored(ObjectNode pod) {
    ObjectNode copy = pod.deepCopy();
    copy.withObject("/metadata").put("namespace", "default");
    return PodParser.info(copy);
  }
}
