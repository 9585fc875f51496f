package dev.gputopo.operator.mutation.pod;

import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Reads and writes a pod's JSON in place. */
public record PodJson(ObjectNode json) {
  /** A large pod has 5,000 tokens, and each may cost a hundred bytes in every copy of the tree. */
  public static final int MAX_TOKENS = 100_000;

  public static final int MAX_DEPTH = 200;

  /** The field that marks an object which was past one of those limits, and was not read whole. */
  public static final String CUT_SHORT = "gputopoCutShort";

  public boolean isCutShort() {
    return json.has(CUT_SHORT);
  }

  public PodJson copy() {
    return new PodJson(json.deepCopy());
  }

  public Map<String, String> labels() {
    return textMap(json.at("/metadata/labels"));
  }

  public Map<String, String> annotations() {
    return textMap(json.at("/metadata/annotations"));
  }

  /** Returns an empty string until the pod has a node. */
  public String nodeName() {
    return json.at("/spec/nodeName").asText("");
  }

  /** Init containers are left alone, so they are not listed. */
  public List<ContainerJson> containers() {
    return containers("containers");
  }

  public List<ContainerJson> containers(String field) {
    return json.path("spec")
        .path(field)
        .valueStream()
        .filter(JsonNode::isObject)
        .map(container -> new ContainerJson((ObjectNode) container))
        .toList();
  }

  /** Returns all containers, including init containers and sidecars. */
  Stream<ContainerJson> allContainers() {
    return Stream.concat(containers().stream(), containers("initContainers").stream());
  }

  public ContainerJson container(String name) {
    return containers().stream()
        .filter(container -> container.name().equals(name))
        .findFirst()
        .orElseThrow();
  }

  /** Returns an empty string if the annotation is missing. */
  public String annotation(String key) {
    return json.path("metadata").path("annotations").path(key).asText("");
  }

  public boolean hasAnnotation(String key) {
    return json.path("metadata").path("annotations").has(key);
  }

  /**
   * Whether the pod has a claim, an extended resource or the annotation that declares GPUs. The API
   * server calls the webhook for such a pod.
   */
  public boolean mayAskForGpus() {
    return hasAnnotation(Keys.GPUS) || containers().stream().anyMatch(ContainerJson::mayAskForGpus);
  }

  public Optional<String> controllerUid() {
    return json.path("metadata")
        .path("ownerReferences")
        .valueStream()
        .filter(owner -> owner.path("controller").asBoolean())
        .map(owner -> owner.path("uid").asText())
        .findFirst();
  }

  /** Removes labels or annotations, and the map itself if it held nothing else. */
  void removeMetadata(String field, Predicate<String> ours) {
    if (json.path("metadata").get(field) instanceof ObjectNode map
        && map.properties().removeIf(entry -> ours.test(entry.getKey()))
        && map.isEmpty()) {
      json.withObject("/metadata").remove(field);
    }
  }

  /** Removes items of the list at a JSON Pointer, and the list's parent if it held nothing else. */
  void removeItems(String list, Predicate<JsonNode> ours) {
    JsonPointer pointer = JsonPointer.compile(list);
    if (json.at(pointer.head()) instanceof ObjectNode parent && !parent.isEmpty()) {
      removeItems(parent, pointer.last().getMatchingProperty(), ours);
      if (parent.isEmpty()) {
        json.withObject(pointer.head().head()).remove(pointer.head().last().getMatchingProperty());
      }
    }
  }

  public void label(String key, String value) {
    json.withObject("/metadata/labels").put(key, value);
  }

  /** Removes the matching items of a list, and the list itself if that leaves it empty. */
  static void removeItems(ObjectNode object, String field, Predicate<JsonNode> ours) {
    if (object.get(field) instanceof ArrayNode items
        && !items.isEmpty()
        && items.removeIf(ours).isEmpty()) {
      object.remove(field);
    }
  }

  public void annotate(Map<String, String> annotations) {
    annotate(json, annotations);
  }

  public static void annotate(ObjectNode object, Map<String, String> annotations) {
    annotations.forEach((key, value) -> object.withObject("/metadata/annotations").put(key, value));
  }

  public static Map<String, String> textMap(JsonNode object) {
    var map = new LinkedHashMap<String, String>();
    object.forEachEntry((key, value) -> map.put(key, value.asText("")));
    return map;
  }

  static List<String> textList(JsonNode array) {
    return array.valueStream().map(item -> item.asText("")).toList();
  }
}
