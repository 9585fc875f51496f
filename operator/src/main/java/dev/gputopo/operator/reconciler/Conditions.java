package dev.gputopo.operator.reconciler;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.operator.model.NodeInfo;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds status conditions. A condition whose status has not changed keeps its transition time. */
public record Conditions(@Nullable List<Condition> before, @Nullable Long generation) {

  public Condition of(String type, boolean holds, String reason, String message) {
    String status = holds ? "True" : "False";
    String since =
        requireNonNullElse(before, List.<Condition>of()).stream()
            .filter(
                previous -> type.equals(previous.getType()) && status.equals(previous.getStatus()))
            .flatMap(previous -> Stream.ofNullable(previous.getLastTransitionTime()))
            .findAny()
            .orElseGet(() -> Instant.now().truncatedTo(ChronoUnit.SECONDS).toString());
    return new Condition(since, message, generation, reason, status, type);
  }

  public static String named(List<NodeInfo> nodes) {
    return Excerpt.few(nodes.stream().map(NodeInfo::name).sorted().toList());
  }
}
