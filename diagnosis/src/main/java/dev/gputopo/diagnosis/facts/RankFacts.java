package dev.gputopo.diagnosis.facts;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.hardware.RecentFaults;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.operator.crd.PolicySchema;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.mutation.plan.Groups;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.PodParser;
import dev.gputopo.operator.view.ClusterView;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * One pod, from a cluster or from a manifest, with its node.
 *
 * @param containers those that have GPUs
 * @param node empty if it has none, or if that is gone or may not be read
 * @param group the keys and values that the ranks of its job share; empty for a pod that is no rank
 */
public record RankFacts(
    PodJson pod,
    PodInfo info,
    List<ContainerFacts> containers,
    Optional<NodeFacts> node,
    Optional<NodeTopology> topology,
    Map<String, String> group) {
  /** Returns the pod as it would run on a machine. */
  public static RankFacts ofManifest(
      ObjectNode json, String namespace, ClusterView cluster, Optional<NodeTopology> topology) {
    var pod = new PodJson(json);
    PodInfo info = PodParser.info(json);
    return new RankFacts(
        pod,
        info,
        ContainerFacts.of(pod, info, namespace, cluster),
        Optional.empty(),
        topology,
        groupOf(info, cluster));
  }

  /** Returns the keys and values by which admission groups the pod, even if it was never tuned. */
  public static Map<String, String> groupOf(PodInfo info, ClusterView cluster) {
    return info.model()
        .map(
            model ->
                Groups.identityOf(
                    model, cluster.policy(info.policy()).orElseGet(PolicySchema::defaultPolicy)))
        .orElse(Map.of());
  }

  public String name() {
    return info.name();
  }

  public JsonNode json() {
    return pod.json();
  }

  public int gpus() {
    return containers.stream().mapToInt(ContainerFacts::gpus).max().orElse(0);
  }

  /**
   * Returns the pod's node as a machine to check. The job's size is the tensor-parallel size where
   * the command shows one, and at most the pod's GPUs.
   */
  public Optional<MachineFacts> machine() {
    int tensor =
        containers.stream()
            .mapToInt(container -> container.model().launch().parallelism().tensor())
            .max()
            .orElse(0);
    return topology.map(
        machine ->
            new MachineFacts(
                info.node(),
                machine,
                tensor > 0 ? Math.min(tensor, gpus()) : gpus(),
                containers.stream().anyMatch(ContainerFacts::mayHaveImexChannel),
                node.map(NodeFacts::faults).orElse(RecentFaults.NONE)));
  }

  public boolean usesHostNetwork() {
    return json().at("/spec/hostNetwork").asBoolean();
  }

  /** The text of Multus's annotation, or empty. */
  public String secondaryNetworks() {
    return pod.annotation("k8s.v1.cni.cncf.io/networks");
  }

  /** Returns the volume that the container mounts at this path, or a missing node. */
  public JsonNode volumeAt(ContainerFacts container, String path) {
    return container
        .json()
        .json()
        .path("volumeMounts")
        .valueStream()
        .filter(mount -> mount.path("mountPath").asText().replaceFirst("/+$", "").equals(path))
        .flatMap(
            mount ->
                json()
                    .at("/spec/volumes")
                    .valueStream()
                    .filter(volume -> volume.path("name").equals(mount.path("name"))))
        .findFirst()
        .orElse(MissingNode.getInstance());
  }

  public String phase() {
    return json().at("/status/phase").asText("Pending");
  }

  public boolean isRunning() {
    return isAlive() && phase().equals("Running");
  }

  /** Whether the pod has this address, on the cluster's network or on a secondary one. */
  public boolean hasAddress(String address) {
    return !address.isEmpty()
        && (json().at("/status/podIP").asText().equals(address)
            || json().at("/status/podIPs").findValuesAsText("ip").contains(address)
            || pod.annotation("k8s.v1.cni.cncf.io/network-status").contains('"' + address + '"'));
  }

  /** The statuses of its GPU containers. */
  public Stream<JsonNode> statuses() {
    return ContainerStates.statuses(json())
        .filter(
            status ->
                containers.stream()
                    .anyMatch(container -> container.name().equals(status.path("name").asText())));
  }

  /** When the last of its GPU containers started to run. */
  public Optional<Instant> runsSince() {
    return statuses()
        .map(status -> status.at("/state/running/startedAt").asText())
        .filter(time -> !time.isEmpty())
        .map(Instant::parse)
        .max(Comparator.naturalOrder());
  }

  /** Whether its author has accepted the findings of this check. */
  public boolean ignores(String check) {
    return Stream.of(pod.annotation(Keys.IGNORE).split(",", -1))
        .map(String::strip)
        .anyMatch(check::equals);
  }

  public boolean isAlive() {
    return !info.terminating() && !phase().equals("Succeeded") && !phase().equals("Failed");
  }

  /** Its node's clique, or the one that the node had when the pod was bound. */
  public Optional<String> clique() {
    return node.flatMap(known -> known.info().clique())
        .or(() -> Optional.of(info.applied().clique()).filter(name -> !name.isEmpty()));
  }

  /** The variables in effect in its GPU containers, whoever set them. */
  public SortedMap<String, String> variables() {
    var all = new TreeMap<String, String>();
    containers.forEach(container -> all.putAll(container.variables()));
    return all;
  }

  /** Whether its command, or a world size beyond its one GPU, says that there are other pods. */
  boolean declaresOtherNodes() {
    return containers.stream()
        .anyMatch(
            container ->
                container.model().launch().parallelism().nodes() > 1
                    || (container.gpus() == 1
                        && container
                            .variable("WORLD_SIZE")
                            .filter(size -> size.matches("0*([2-9]|[1-9]\\d+)"))
                            .isPresent()));
  }
}
