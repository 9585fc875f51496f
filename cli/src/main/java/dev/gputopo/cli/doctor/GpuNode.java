package dev.gputopo.cli.doctor;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.DevicePluginResources;
import dev.gputopo.core.Keys;
import dev.gputopo.core.hardware.RecentFaults;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.core.tuning.Mode;
import dev.gputopo.diagnosis.Doctor;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.facts.MachineFacts;
import dev.gputopo.diagnosis.facts.NodeFacts;
import dev.gputopo.diagnosis.result.Finding;
import dev.gputopo.operator.cache.PagedList;
import dev.gputopo.operator.cache.ResourceQuery;
import dev.gputopo.operator.kube.Quantities;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.NodeReader;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * A Node with its whole topology.
 *
 * @param unreadable why its annotation cannot be read, or empty
 * @param offered the GPUs that its device plugins advertise
 */
public record GpuNode(
    NodeInfo known,
    Optional<NodeTopology> topology,
    String unreadable,
    long offered,
    boolean cordoned,
    String kernel,
    RecentFaults recentFaults) {

  private static final String NVIDIAS_CLIQUE = "nvidia.com/gpu.clique";

  /** Returns the nodes that match the selector and have or offer GPUs, sorted by name. */
  public static List<GpuNode> list(KubernetesClient client, String selector) {
    return read(client, selector, "").stream()
        .filter(GpuNode::hasGpus)
        .sorted(Comparator.comparing(GpuNode::name))
        .toList();
  }

  /** Returns the Node with this name, if it exists. The caller must have validated the name. */
  public static Optional<GpuNode> find(KubernetesClient client, String name) {
    return read(client, "", "metadata.name=" + name).stream().findAny();
  }

  public boolean hasGpus() {
    return offered > 0
        || known.isLabelled()
        || "true".equals(known.labels().get("nvidia.com/gpu.present"));
  }

  public String name() {
    return known.name();
  }

  /** Returns a description such as "8 x NVIDIA H100, NVSwitch". */
  public String shape() {
    return LinkSummary.shape(
        gpuCount(), model(), topology.map(LinkSummary::summary).orElse("no topology"));
  }

  long gpuCount() {
    return topology.map(machine -> (long) machine.gpus().size()).orElse(offered);
  }

  Optional<String> model() {
    return topology
        .flatMap(LinkSummary::model)
        .or(() -> Optional.ofNullable(known.labels().get("nvidia.com/gpu.product")));
  }

  Optional<MachineFacts> machine(Function<NodeTopology, Integer> jobGpus) {
    return topology.map(
        machine -> new MachineFacts(name(), machine, jobGpus.apply(machine), false, recentFaults));
  }

  NodeFacts facts() {
    return new NodeFacts(known, kernel, recentFaults);
  }

  /**
   * Checks the Node's labels and whether it has a readable topology. The topology's content is
   * checked elsewhere.
   */
  void check(Hits all) {
    Hits hits = all.about(name());
    if (!unreadable.isEmpty()) {
      hits.add("topology.unreadable", unreadable);
    } else if (topology.isEmpty()) {
      hits.add("topology").problemIf(known.ready());
    }
    String theirs = known.labels().get(NVIDIAS_CLIQUE);
    if (topology.isPresent() && theirs != null && !known.clique().equals(Optional.of(theirs))) {
      hits.add("clique-mismatch", theirs, known.clique().orElse("no clique"));
    }
    hits.addIf(known.mode().isEmpty(), "node-mode.invalid");
    hits.addIf(known.override() != Mode.AUTO, "node-mode", known.override());
  }

  /** Returns its findings that need action. */
  List<Finding> faults() {
    var doctor = new Doctor();
    check(doctor.hits());
    doctor.examineForProblems(
        JobFacts.ofMachines(machine(_ -> 0).stream().toList(), LogFacts.none(), List.of()));
    return doctor.diagnosis().findings().stream().filter(Finding::needsAction).toList();
  }

  /** Counts the GPUs in a map of resources, such as a container's limits. */
  public static long gpusIn(JsonNode resources) {
    return resources
        .propertyStream()
        .filter(
            entry ->
                entry.getKey().matches("(nvidia|amd)\\.com/gpu")
                    || DevicePluginResources.includes(entry.getKey()))
        .mapToLong(
            entry ->
                (long) Quantities.count(entry.getValue())
                    * DevicePluginResources.meshSize(entry.getKey()).orElse(1))
        .sum();
  }

  private static List<GpuNode> read(KubernetesClient client, String labels, String where) {
    var reader = new NodeReader(_ -> {});
    var topologies = new HashMap<String, NodeTopology>();
    return PagedList.map(
        client,
        ResourceQuery.NODES.withLabels(labels).withFields(where),
        json -> {
          JsonNode annotation = json.at("/metadata/annotations").get(Keys.TOPOLOGY);
          Optional<NodeTopology> topology = Optional.empty();
          String unreadable = "";
          try {
            topology =
                Optional.ofNullable(annotation)
                    .map(
                        text ->
                            topologies.computeIfAbsent(text.asText(), TopologyAnnotation::read));
          } catch (BadInputException e) {
            unreadable = String.valueOf(e.getMessage());
          }
          return new GpuNode(
              reader.read(json),
              topology,
              unreadable,
              gpusIn(json.at("/status/allocatable")),
              json.at("/spec/unschedulable").asBoolean(),
              json.at("/status/nodeInfo/kernelVersion").asText().intern(),
              RecentFaults.read(json.at("/metadata/annotations").path(Keys.FAULTS).asText()));
        });
  }
}
