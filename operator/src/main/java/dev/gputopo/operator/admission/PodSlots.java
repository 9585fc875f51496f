package dev.gputopo.operator.admission;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.launch.References;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Variables;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.EnumMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * How slots look in a pod. Env and args cannot change after creation, but annotations can; so a
 * slot is an env entry that reads the annotation {@code gputopo.dev/<container>.<slot>}.
 */
public final class PodSlots {
  private static final String FLAG_ARGUMENT = References.to(Variables.ENGINE_FLAG);
  private static final Pattern FIELD_PATH =
      Pattern.compile("metadata\\.annotations\\['(.{1,80})'\\]");
  private static final Set<String> POD_ANNOTATIONS =
      Set.of(Keys.PROFILE, Keys.REASON, Keys.SETTLED, Keys.AUDIT);

  /** What the longest slot name leaves of the 63 characters after a key's slash. */
  private static final int MAX_CONTAINER_NAME = 51;

  private PodSlots() {}

  /** The container's slots, each with the annotation that it reads. */
  public static Map<Slot, String> in(ContainerJson container) {
    var slots = new EnumMap<Slot, String>(Slot.class);
    for (JsonNode entry : container.json().path("env")) {
      slotOf(entry).ifPresent(slot -> slots.put(slot, annotationReadBy(entry)));
    }
    return slots;
  }

  static void add(ContainerJson container, Set<Slot> slots) {
    ObjectNode json = container.json();
    for (Slot slot : slots) {
      json.withArrayProperty("env")
          .addObject()
          .put("name", slot.variable())
          .putObject("valueFrom")
          .putObject("fieldRef")
          .put("apiVersion", "v1")
          .put("fieldPath", "metadata.annotations['" + key(container.name(), slot) + "']");
    }
    if (slots.contains(Slot.ENGINE_FLAG)) {
      // Without args there is a command, which already discards the image's CMD.
      json.withArrayProperty("args").add(FLAG_ARGUMENT);
    }
  }

  /** A copy of the pod as its author wrote it, before any earlier mutation. */
  static PodJson removedFrom(PodJson mutated) {
    PodJson pod = mutated.copy();
    for (ContainerJson container : pod.containers()) {
      if (in(container).containsKey(Slot.ENGINE_FLAG)) {

        removeItems(container.json(), "args", word -> word.asText().equals(FLAG_ARGUMENT));
      }
      removeItems(container.json(), "env", entry -> slotOf(entry).isPresent());
    }
    removeMetadata(pod, "labels", Keys.POLICY::equals);
    removeMetadata(
        pod,
        "annotations",
        key ->
            POD_ANNOTATIONS.contains(key)
                || Stream.of(Slot.values()).anyMatch(slot -> isKeyOf(slot, key)));
    return pod;
  }

  private static Optional<Slot> slotOf(JsonNode entry) {
    return Stream.of(Slot.values())
        .filter(
            slot ->
                slot.variable().equals(entry.path("name").asText())
                    && isKeyOf(slot, annotationReadBy(entry)))
        .findAny();
  }

  private static String annotationReadBy(JsonNode entry) {
    Matcher path = FIELD_PATH.matcher(entry.at("/valueFrom/fieldRef/fieldPath").asText(""));
    return path.matches() ? path.group(1) : "";
  }

  private static boolean isKeyOf(Slot slot, String key) {
    return key.startsWith(Keys.PREFIX) && key.endsWith("." + slot.text());
  }

  private static String key(String container, Slot slot) {
    // The dot, which no container name has, keeps a shortened name apart from every real one.
    String name =
        container.length() <= MAX_CONTAINER_NAME
            ? container
            : container.substring(0, MAX_CONTAINER_NAME - 13)
                + "."
                + sha256(container).substring(0, 12);
    return Keys.PREFIX + name + "." + slot.text();
  }

  private static String sha256(String text) {
    try {
      return HexFormat.of()
          .formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("every JDK has SHA-256", e);
    }
  }

  private static void removeItems(ObjectNode container, String field, Predicate<JsonNode> ours) {
    if (container.get(field) instanceof ArrayNode items
        && !items.isEmpty()
        && items.removeIf(ours).isEmpty()) {
      container.remove(field);
    }
  }

  private static void removeMetadata(PodJson pod, String field, Predicate<String> ours) {
    if (pod.json().path("metadata").get(field) instanceof ObjectNode map
        && map.properties().removeIf(entry -> ours.test(entry.getKey()))
        && map.isEmpty()) {
      pod.json().withObject("/metadata").remove(field);
    }
  }
}
