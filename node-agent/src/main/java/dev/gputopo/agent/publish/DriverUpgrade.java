package dev.gputopo.agent.publish;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.Optional;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Tells from the Node's labels that NVIDIA's GPU Operator is about to unload the driver or to
 * change the MIG layout. The GPU Operator tries that only once, and fails if a scan has the driver
 * open.
 */
public final class DriverUpgrade {
  /** A failed upgrade leaves its labels behind, and the GPUs must not go unwatched for ever. */
  private static final Duration LONGEST_PAUSE = Duration.ofHours(1);

  private static final String DEPLOY_PREFIX = "nvidia.com/gpu.deploy.";
  private static final String STATE = "nvidia.com/gpu-driver-upgrade-state";

  private final Optional<NodeClient> client;
  private final LongSupplier nanoTime;
  private @Nullable Long pausedSince;

  public DriverUpgrade(Optional<NodeClient> client, LongSupplier nanoTime) {
    this.client = client;
    this.nanoTime = nanoTime;
  }

  /**
   * Returns why the driver must not be opened now, or empty if it may be. While the Node cannot be
   * read, scans go on.
   */
  public Optional<String> inProgress() {
    Optional<String> why;
    try {
      why = client.map(NodeClient::prefetch).flatMap(DriverUpgrade::shownBy);
    } catch (RuntimeException e) {
      // The same error is reported when the round publishes.
      return Optional.empty();
    }
    long now = nanoTime.getAsLong();
    long since = requireNonNullElse(pausedSince, now);
    pausedSince = why.isPresent() ? Long.valueOf(since) : null;
    return why.filter(_ -> now - since < LONGEST_PAUSE.toNanos());
  }

  private static Optional<String> shownBy(JsonNode node) {
    return node.at("/metadata/labels").properties().stream()
        .filter(label -> pauses(label.getKey(), label.getValue().asText()))
        .findFirst()
        .map(
            label ->
                "the GPU Operator has paused the driver's clients (%s=%s)"
                    .formatted(label.getKey(), label.getValue().asText()));
  }

  private static boolean pauses(String key, String value) {
    return key.startsWith(DEPLOY_PREFIX)
        ? value.contains("paused-for-")
        : key.equals(STATE) && value.equals("pod-restart-required");
  }
}
