package dev.gputopo.operator.mutation.pod;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.core.WorkBudget;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.ReferenceKind;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.function.Predicate;

/**
 * Reads the objects that one pod refers to. The pod's author decides how many there are, so their
 * number is limited.
 */
final class ReferenceReader {
  static final int MAX_READS = 32;

  /** An object is up to a few MiB of text until it is reduced, so few are read at once. */
  private static final Semaphore READING = new Semaphore(6);

  /**
   * The result of a read. If there is no object, {@code problem} says why, and {@code missing} says
   * whether that is because it does not exist.
   */
  record Answer(Optional<JsonNode> object, boolean missing, String problem) {}

  private final ClusterView cluster;
  private final String namespace;
  private final Map<String, Answer> answers = new HashMap<>();
  private boolean serverIsSlow;

  ReferenceReader(ClusterView cluster, String namespace) {
    this.cluster = cluster;
    this.namespace = namespace;
  }

  Answer get(ReferenceKind kind, String name) {
    return get(kind, name, "", _ -> false);
  }

  /**
   * Reads an object once for each purpose.
   *
   * @param keys which keys of a ConfigMap's data to keep; the same for the same purpose
   */
  Answer get(ReferenceKind kind, String name, String purpose, Predicate<String> keys) {
    return answers.computeIfAbsent(kind + "/" + name + "/" + purpose, _ -> read(kind, name, keys));
  }

  private Answer read(ReferenceKind kind, String name, Predicate<String> keys) {
    String what = kind.kind + " " + Excerpt.of(name);
    if (serverIsSlow || answers.size() >= MAX_READS) {
      return new Answer(
          Optional.empty(),
          false,
          what
              + (serverIsSlow
                  ? " was not read"
                  : " is past the limit of " + MAX_READS + " objects"));
    }
    try {
      Optional<JsonNode> object =
          WorkBudget.withPermit(READING, () -> cluster.read(kind, namespace, name, keys));
      return new Answer(object, object.isEmpty(), what + " is not there");
    } catch (KubernetesClientException e) {
      // After a read that got no answer, nothing more is read, because a few more time-outs would
      // exceed the webhook's own.
      serverIsSlow = e.getStatus() == null;
      return new Answer(
          Optional.empty(),
          false,
          what + " cannot be read" + (serverIsSlow ? "" : " (status " + e.getCode() + ")"));
    }
  }
}
