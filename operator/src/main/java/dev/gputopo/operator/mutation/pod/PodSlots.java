package dev.gputopo.operator.mutation.pod;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.engine.VariableExpander;
import dev.gputopo.core.text.Digest;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Variables;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * How slots look in a pod. Env and args cannot change after creation, but annotations can. So a
 * slot is an env entry that reads the annotation {@code gputopo.dev/<container>.<slot>}.
 */
public final class PodSlots {
  public static final String FLAG_ARGUMENT = VariableExpander.to(Variables.ENGINE_FLAG);

  /**
   * Matches the flag's argument in a command line, bare or in the quotes that a shell-escaping join
   * adds.
   */
  private static final Pattern JOINED_ARGUMENT =
      Pattern.compile(" ?(['\"]?)\\\\?" + Pattern.quote(FLAG_ARGUMENT) + "\\1");

  private static final String PATH_START = "metadata.annotations['";
  private static final String PATH_END = "']";

  /**
   * A key may have 63 characters after its slash, and the longest slot name leaves this many for
   * the container's name.
   */
  private static final int MAX_CONTAINER_NAME = 51;

  private PodSlots() {}

  public static String annotationKey(String container, String slotKey) {
    // No container name has a dot, so a shortened name differs from every real one.
    String name =
        container.length() <= MAX_CONTAINER_NAME
            ? container
            : container.substring(0, MAX_CONTAINER_NAME - 13) + "." + Digest.of(container, 12);
    return Keys.PREFIX + name + "." + slotKey;
  }

  public static String fieldPath(String container, Slot slot) {
    return PATH_START + annotationKey(container, slot.key()) + PATH_END;
  }

  /** The container's slots, each with its value as the kubelet would read it. */
  static Map<Slot, String> values(PodJson pod, ContainerJson container) {
    var values = new LinkedHashMap<Slot, String>();
    for (JsonNode entry : container.json().path("env")) {
      slotOf(entry).ifPresent(slot -> values.put(slot, pod.annotation(annotationReadBy(entry))));
    }
    if (values.containsKey(Slot.CONF_FILE)) {
      values.putAll(
          ConfFileVolume.values(pod.annotation(annotationKey(container.name(), Slot.FILE_KEY))));
    }
    return values;
  }

  /**
   * Removes the slots, the entries that let a Secret win over a slot, and the flag's argument. A
   * later webhook may have dropped that argument's slot, or joined the argument into a script.
   */
  static void remove(ContainerJson container, boolean addedArgument) {
    var removed = new HashSet<String>();
    PodJson.removeItems(
        container.json(),
        "env",
        entry -> {
          String name = entry.path("name").asText();
          if (slotOf(entry).isPresent()) {
            removed.add(name);
            return true;
          }
          return removed.contains(name) && entry.at("/valueFrom/secretKeyRef/optional").asBoolean();
        });
    if (removed.contains(Variables.ENGINE_FLAG)
        || (addedArgument
            && !container
                .json()
                .path("env")
                .findValuesAsText("name")
                .contains(Variables.ENGINE_FLAG))) {
      for (String field : List.of("command", "args")) {
        PodJson.removeItems(container.json(), field, word -> word.asText().equals(FLAG_ARGUMENT));
        JsonNode words = container.json().path(field);
        for (int index = 0; index < words.size(); index++) {
          if (words instanceof ArrayNode list && list.get(index).asText().contains(FLAG_ARGUMENT)) {
            list.set(index, JOINED_ARGUMENT.matcher(list.get(index).asText()).replaceAll(""));
          }
        }
      }
    }
  }

  private static Optional<Slot> slotOf(JsonNode entry) {
    String key = annotationReadBy(entry);
    return key.startsWith(Keys.PREFIX)
        ? Optional.of(Slot.of(entry.path("name").asText()))
            .filter(slot -> key.endsWith("." + slot.key()))
        : Optional.empty();
  }

  private static String annotationReadBy(JsonNode entry) {
    String path = entry.path("valueFrom").path("fieldRef").path("fieldPath").asText("");
    return path.length() > PATH_START.length() + PATH_END.length()
            && path.startsWith(PATH_START)
            && path.endsWith(PATH_END)
        ? path.substring(PATH_START.length(), path.length() - PATH_END.length())
        : "";
  }
}
