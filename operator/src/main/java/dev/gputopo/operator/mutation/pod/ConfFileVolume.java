package dev.gputopo.operator.mutation.pod;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.text.Digest;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.rule.ConfFileRule;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The downward API volumes that show a container its {@code nccl.conf}. The file's text is an
 * annotation, so the binding can fill it.
 */
public final class ConfFileVolume {
  private static final String PREFIX = "gputopo-nccl-";

  private ConfFileVolume() {}

  static boolean isFree(PodJson pod) {
    return pod.json().at("/spec/volumes").valueStream().noneMatch(ConfFileVolume::isOurs)
        && pod.containers().stream()
            .flatMap(ContainerJson::occupiedPaths)
            .noneMatch(path -> path.startsWith(ConfFileRule.DIRECTORY));
  }

  /** Adds the volume to the pod and mounts it in the container. Returns the mount. */
  public static ObjectNode add(PodJson pod, ContainerJson container) {
    String name = PREFIX + Digest.of(container.name(), 7);
    pod.json()
        .withArray("/spec/volumes")
        .addObject()
        .put("name", name)
        .putObject("downwardAPI")
        .put("defaultMode", 0644)
        .putArray("items")
        .addObject()
        .put("path", ConfFileRule.FILE)
        .putObject("fieldRef")
        .put("apiVersion", "v1")
        .put("fieldPath", PodSlots.fieldPath(container.name(), Slot.inFile("")));
    return container
        .json()
        .withArrayProperty("volumeMounts")
        .addObject()
        .put("name", name)
        .put("mountPath", ConfFileRule.DIRECTORY)
        .put("readOnly", true);
  }

  /**
   * Removes the volumes and their mounts from every container, because a later webhook may have
   * copied a container with its mount.
   */
  static void remove(PodJson pod) {
    pod.allContainers()
        .forEach(
            container ->
                PodJson.removeItems(container.json(), "volumeMounts", ConfFileVolume::isOurs));
    if (pod.json().get("spec") instanceof ObjectNode spec) {
      PodJson.removeItems(spec, "volumes", ConfFileVolume::isOurs);
    }
  }

  public static String text(Map<Slot, String> values) {
    return values.entrySet().stream()
        .filter(entry -> entry.getKey().isInFile())
        .map(entry -> entry.getKey().variable() + "=" + entry.getValue() + "\n")
        .collect(joining());
  }

  static Map<Slot, String> values(String text) {
    var values = new LinkedHashMap<Slot, String>();
    text.lines()
        .map(line -> line.split("=", 2))
        .filter(parts -> parts.length == 2)
        .forEach(parts -> values.putIfAbsent(Slot.inFile(parts[0]), parts[1]));
    return values;
  }

  private static boolean isOurs(JsonNode volumeOrMount) {
    return volumeOrMount.path("name").asText().startsWith(PREFIX);
  }
}
