package dev.gputopo.diagnosis;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.gputopo.core.Machines;
import dev.gputopo.core.hardware.RecentFaults;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.NodeFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.OfflineClusterView;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;

/** Pods for the checks, written in YAML. */
public final class TestPods {
  private static final ClusterView CLUSTER =
      new OfflineClusterView(List.of(), NodeInfo.absent("none"));

  private TestPods() {}

  public static ObjectNode yaml(String text) {
    try {
      return (ObjectNode) new YAMLMapper().readTree(text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A pod with one container, with more fields in its spec and in that container. */
  public static ObjectNode pod(boolean isRank, int gpus, String spec, String container) {
    ObjectNode pod =
        yaml(
            "{metadata: {name: p, namespace: default, labels: {%s}}, spec: {containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: %d}}}]}}"
                .formatted(isRank ? "training.kubeflow.org/job-name: train" : "", gpus));
    pod.withObject("/spec").setAll(yaml(spec));
    pod.withObject("/spec/containers/0").setAll(yaml(container));
    return pod;
  }

  /** What {@code explain} finds in it, as "level check". */
  public static List<String> findings(ObjectNode pod, NodeTopology node) {
    return Logs.withoutOk(
            Doctor.diagnose(
                JobFacts.ofManifest(
                    RankFacts.ofManifest(pod, "default", CLUSTER, Optional.of(node)), "")))
        .stream()
        .map(one -> one.level().text() + " " + one.check())
        .toList();
  }

  /** A rank with four GPUs on a sample machine, or with no node if {@code sample} is empty. */
  public static RankFacts rank(String name, String sample, String env, String status) {
    ObjectNode pod =
        pod(
            true,
            4,
            "{hostIPC: true, nodeName: '%s'}".formatted(sample.isEmpty() ? "" : "node-" + name),
            "{env: [%s]}".formatted(env.replace("':", "': ")));
    pod.set("status", yaml("{" + status.replace("':", "': ") + "}"));
    pod.withObject("/metadata").put("name", name);
    return on(pod, Optional.of(sample).filter(text -> !text.isEmpty()).map(Machines::sample));
  }

  public static RankFacts on(ObjectNode pod, Optional<NodeTopology> machine) {
    RankFacts rank = RankFacts.ofManifest(pod, "default", CLUSTER, machine);
    return new RankFacts(
        rank.pod(),
        rank.info(),
        rank.containers(),
        machine.map(
            topology ->
                new NodeFacts(NodeInfo.of(rank.info().node(), topology), "", RecentFaults.NONE)),
        machine,
        rank.group());
  }
}
