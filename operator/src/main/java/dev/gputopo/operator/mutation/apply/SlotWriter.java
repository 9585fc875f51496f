package dev.gputopo.operator.mutation.apply;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.operator.mutation.pod.ContainerJson;
import dev.gputopo.operator.mutation.pod.PodSlots;
import java.util.List;

/** Adds slots to a container's {@code env}. */
final class SlotWriter {
  private static final int MAX_SECRETS = 16;

  private SlotWriter() {}

  static void write(ContainerJson container, List<Slot> slots) {
    List<JsonNode> secrets =
        container
            .json()
            .path("envFrom")
            .valueStream()
            .filter(source -> source.hasNonNull("secretRef"))
            .toList();
    if (secrets.size() > MAX_SECRETS) {
      throw new BadInputException(
          "a container's envFrom names more Secrets than the limit of " + MAX_SECRETS);
    }
    for (Slot slot : slots) {
      source(container, slot)
          .putObject("fieldRef")
          .put("apiVersion", "v1")
          .put("fieldPath", PodSlots.fieldPath(container.name(), slot));
      if (!Variables.FLAG_NAMES.contains(slot.variable())) {
        letSecretsWin(container, slot, secrets);
      }
    }
  }

  /**
   * The kubelet takes the last entry of a name, and skips an optional one whose key is missing. So
   * a Secret's value wins where it has one, and gputopo never has to read the Secret.
   */
  private static void letSecretsWin(ContainerJson container, Slot slot, List<JsonNode> secrets) {
    // The allocator's slot would also hide the Secret's value under one of its other names.
    List<String> names =
        slot.equals(Slot.ALLOCATOR) ? slot.names().reversed() : List.of(slot.variable());
    for (String name : names) {
      for (JsonNode secret : secrets) {
        String prefix = secret.path("prefix").asText("");
        if (name.startsWith(prefix) && name.length() > prefix.length()) {
          source(container, slot)
              .putObject("secretKeyRef")
              .put("name", secret.at("/secretRef/name").asText())
              .put("key", name.substring(prefix.length()))
              .put("optional", true);
        }
      }
    }
  }

  private static ObjectNode source(ContainerJson container, Slot slot) {
    return container
        .json()
        .withArrayProperty("env")
        .addObject()
        .put("name", slot.variable())
        .putObject("valueFrom");
  }
}
