package dev.gputopo.agent.publish;

import dev.gputopo.core.topology.NodeTopology;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Everything that one agent writes to. Without a Node there is only the feature file. */
public record Publishers(
    List<TopologyPublisher> targets, Optional<NodeEvents> events, Optional<StartupTaint> taint)
    implements TopologyPublisher {
  public static Publishers of(
      Optional<NodeClient> node,
      Optional<FeatureFile> file,
      Optional<String> taintKey,
      Optional<DegradedTaint.Effect> degradedTaint) {
    return new Publishers(
        Stream.<TopologyPublisher>concat(
                file.stream(),
                node
                    .map(client -> new NodePublisher(client, file.isEmpty(), degradedTaint))
                    .stream())
            .toList(),
        node.map(NodeEvents::new),
        node.flatMap(client -> taintKey.map(key -> new StartupTaint(client, key))));
  }

  @Override
  public boolean publish(NodeTopology topology) {
    return onEach(target -> target.publish(topology));
  }

  @Override
  public boolean withdraw() {
    return onEach(TopologyPublisher::withdraw);
  }

  @Override
  public boolean holdsTopology() {
    return targets.stream().anyMatch(TopologyPublisher::holdsTopology);
  }

  /** Removes the start-up taint, and returns whether it was there. */
  public boolean removeTaint() {
    return taint.map(StartupTaint::remove).orElse(false);
  }

  /** Returns false if the Event could not be raised, and should be tried again. */
  public boolean raise(NodeEvents.Reason reason, String message) {
    return events.map(node -> node.raise(reason, message)).orElse(true);
  }

  private boolean onEach(Predicate<TopologyPublisher> write) {
    boolean wrote = false;
    for (TopologyPublisher target : targets) {
      wrote |= write.test(target);
    }
    return wrote;
  }
}
