package dev.gputopo.operator.admission;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.launch.ContainerSpec;
import dev.gputopo.operator.cluster.KnownNode;
import io.fabric8.kubernetes.api.model.Quantity;
import java.util.regex.Pattern;

/** Reads one container of a pod's JSON. */
public record ContainerJson(ObjectNode json) {
  /** Keeps a quantity such as 1e999999999 from being worked out. */
  private static final Pattern COUNT =
      Pattern.compile("\\+?\\d{1,9}(?:\\.\\d{1,9})?(?:[mk]|[eE]\\d)?");

  public String name() {
    return json.path("name").asText("");
  }

  /** Whole GPUs. Kubernetes demands a limit for them, and a request equal to it if there is one. */
  public int gpus() {
    String limit = json.at("/resources/limits").path(KnownNode.GPU_RESOURCE).asText("");
    return COUNT.matcher(limit).matches()
        ? (int) new Quantity(limit).getNumericalAmount().doubleValue()
        : 0;
  }

  public ContainerSpec spec() {
    return new ContainerSpec(
        json.path("image").asText(""),
        PodJson.textList(json.path("command")),
        PodJson.textList(json.path("args")),
        json.path("env")
            .valueStream()
            .map(
                entry ->
                    new ContainerSpec.EnvEntry(
                        entry.path("name").asText(""),
                        entry.hasNonNull("valueFrom") ? null : entry.path("value").asText("")))
            .toList());
  }

  boolean hasEnvFrom() {
    return !json.path("envFrom").isEmpty();
  }
}
