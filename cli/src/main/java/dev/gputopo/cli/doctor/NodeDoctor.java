package dev.gputopo.cli.doctor;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.probe.AllReducePeers;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.result.Diagnosis;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.HashMap;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;

/** Checks the topologies that nodes have published. */
public final class NodeDoctor {
  private NodeDoctor() {}

  /** Checks one node. {@code jobGpus} gives the job's size on the node, or 0 for none. */
  public static Diagnosis examine(
      KubernetesClient client, String name, Function<NodeTopology, Integer> jobGpus) {
    GpuNode node =
        GpuNode.find(client, name)
            .orElseThrow(
                () ->
                    new BadInputException(
                        "there is no Node " + Excerpt.of(name) + " in this cluster"));
    Examination run = start(client);
    run.hits.addIf(!node.hasGpus(), "topology.no-gpus");
    run.examine(node.hasGpus() ? List.of(node) : List.of(), jobGpus);
    node.topology().ifPresent(machine -> run.hits.add("shape", LinkSummary.shape(machine)));
    if (node.topology().map(NodeTopology::allReduce).isPresent()) {
      slowAmong(GpuNode.list(client, ""), name::equals, run.hits);
    }
    return run.doctor.diagnosis();
  }

  public static Diagnosis examineAll(
      KubernetesClient client, String selector, Function<NodeTopology, Integer> jobGpus) {
    Examination run = start(client);
    List<GpuNode> nodes = GpuNode.list(client, selector);
    run.examine(nodes, jobGpus);
    summarise(nodes, run.hits);
    return run.doctor.diagnosis();
  }

  /** Compares the nodes with each other, and counts those that have a topology. */
  static void summarise(List<GpuNode> nodes, Hits hits) {
    slowAmong(nodes, _ -> true, hits);
    long known = nodes.stream().filter(node -> node.topology().isPresent()).count();
    hits.add(
            nodes.isEmpty() ? "nodes.none" : known == nodes.size() ? "nodes.ok" : "nodes",
            "%d of %s %s"
                .formatted(known, Plural.of(nodes.size(), "GPU node"), known == 1 ? "has" : "have"))
        .problemIf(known == 0);
  }

  /** Names each wanted node whose all-reduce is well below that of its peers. */
  static void slowAmong(List<GpuNode> nodes, Predicate<String> wanted, Hits hits) {
    var topologies = new HashMap<String, NodeTopology>();
    nodes.forEach(
        node -> node.topology().ifPresent(machine -> topologies.put(node.name(), machine)));
    AllReducePeers.slow(topologies).stream()
        .filter(slow -> wanted.test(slow.node()))
        .forEach(
            slow ->
                hits.about(slow.node()).add("slow-all-reduce.peers", slow.describe(), slow.node()));
  }

  private static Examination start(KubernetesClient client) {
    var run = new Examination(client, false);
    run.hits.notChecked("pods.node");
    return run;
  }
}
