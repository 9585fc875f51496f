package dev.gputopo.diagnosis.facts;

import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.tuning.AllocatorConf;
import dev.gputopo.core.tuning.Variables;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The variables of one container, or those that only the logs show. An empty value counts as unset,
 * as it does for NCCL.
 *
 * @param subject what to call their owner in a finding
 * @param container empty for the variables that only the logs show
 * @param multiGpu whether their owner uses more than one GPU of its node
 */
public record Environment(
    String subject,
    Map<String, String> variables,
    Optional<ContainerFacts> container,
    Optional<NodeTopology> node,
    boolean multiGpu) {
  public Environment {
    variables = new TreeMap<>(variables);
    variables
        .entrySet()
        .removeIf(
            entry -> entry.getValue().isEmpty() || !entry.getKey().matches(Variables.JUDGED_NAMES));
  }

  /** Returns empty text for a variable that is not set. */
  public String get(String name) {
    return variables.getOrDefault(name, "");
  }

  /** The setting that turns P2P off, as NAME=VALUE, if there is one. */
  public Optional<String> p2pOff() {
    return firstOf(Variables.P2P_DISABLE + "=1", Variables.P2P_LEVEL + "=(?:LOC|0)");
  }

  /** The setting that turns RDMA off, as NAME=VALUE, if there is one. */
  public Optional<String> rdmaOff() {
    return firstOf("NCCL_IB_DISABLE=1", "NCCL_NET=(?i:socket)");
  }

  /**
   * Returns whether PyTorch's allocator uses expandable segments. Of its three variables, only the
   * first that is set counts.
   */
  public boolean hasExpandableSegments() {
    return Variables.ALLOCATOR_NAMES.stream()
        .filter(variables::containsKey)
        .limit(1)
        .map(this::get)
        .anyMatch(AllocatorConf::isExpandable);
  }

  /** Returns the first NAME=VALUE that one of the regular expressions matches. */
  public Optional<String> firstOf(String... settings) {
    return Stream.of(settings)
        .flatMap(
            regex ->
                variables.entrySet().stream()
                    .map(Object::toString)
                    .filter(setting -> setting.matches(regex)))
        .findFirst();
  }

  /**
   * Returns whether the value needs no expansion. Any other value cannot be judged, as it may
   * expand to a valid one.
   */
  public static boolean isLiteral(String value) {
    return !value.contains("$") && !value.contains("`");
  }
}
