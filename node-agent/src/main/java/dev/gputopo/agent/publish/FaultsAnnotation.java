package dev.gputopo.agent.publish;

import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.hardware.RecentFaults;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps the Node's annotation of recent faults. A healthy node has none, and is not written to. */
public final class FaultsAnnotation {
  private static final Duration BETWEEN_WRITES = Duration.ofMinutes(10);

  private final NodeClient client;
  private @Nullable RecentFaults stored;
  private List<RecentFaults.Fault> recent = List.of();

  public FaultsAnnotation(NodeClient client) {
    this.client = client;
  }

  /** Adds these faults, and drops the old ones. What cannot be written now is written later. */
  public void update(List<RecentFaults.Fault> found, Instant now) {
    add(found, now);
    if (stored == null) {
      // The stored time also limits the writes of an agent that keeps restarting.
      stored =
          RecentFaults.read(client.get().at("/metadata/annotations").path(Keys.FAULTS).asText());
      add(stored.faults(), now);
    }
    // A stored time in the future is wrong, and must not stop the writes.
    if (!recent.equals(stored.faults())
        && Duration.between(stored.written(), now).abs().compareTo(BETWEEN_WRITES) >= 0) {
      var next = new RecentFaults(recent, now);
      ObjectNode patch = JsonNodeFactory.instance.objectNode();
      patch
          .withObject("/metadata/annotations")
          .put(Keys.FAULTS, recent.isEmpty() ? null : next.write());
      client.patch(PatchType.JSON_MERGE, patch);
      stored = next;
    }
  }

  private void add(List<RecentFaults.Fault> more, Instant now) {
    Map<String, RecentFaults.Fault> latest =
        Stream.concat(more.stream(), recent.stream())
            .collect(
                toMap(
                    fault -> fault.device() + fault.kind(),
                    fault -> fault,
                    BinaryOperator.maxBy(Comparator.comparing(RecentFaults.Fault::last))));
    recent =
        new RecentFaults(List.copyOf(latest.values()), now).since(now.minus(RecentFaults.KEPT));
  }
}
