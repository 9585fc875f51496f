package dev.gputopo.operator.mutation.pod;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.gputopo.core.Keys;
import dev.gputopo.core.engine.EngineSpec;
import dev.gputopo.core.engine.Engines;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.rule.UserVariables;
import dev.gputopo.operator.model.ContainerModel;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.PodOptions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads the annotations with which a pod's author steers gputopo. */
public final class PodOptionsParser {
  private static final Pattern ITEM =
      Pattern.compile("(?:([a-z0-9-]{1,63})\\s*=\\s*)?([a-z0-9-]{1,32})");
  private static final Pattern NAME_SEPARATOR = Pattern.compile("\\W+");
  private static final Pattern LIST_SEPARATOR = Pattern.compile("[,\\s]+");
  private static final int MAX_GROUP_KEYS = 8;

  private final PodJson pod;
  private final List<String> warnings = new ArrayList<>();

  /**
   * This map and {@link #visibleGpus} are keyed by container name. The empty name stands for all
   * containers.
   */
  private final Map<String, EngineSpec> engines;

  private final Map<String, ContainerModel.DeviceRequest> visibleGpus;

  PodOptionsParser(PodJson pod) {
    this.pod = pod;
    engines =
        perContainer(
            Keys.ENGINE,
            Engines::byId,
            Engines.ALL.stream()
                    .filter(EngineSpec::hasFlag)
                    .map(EngineSpec::id)
                    .collect(joining(", "))
                + ", or CONTAINER=ENGINE for one container");
    visibleGpus =
        perContainer(
            Keys.GPUS,
            PodOptionsParser::gpuCount,
            "a number or all, or CONTAINER=4 for one container");
  }

  public static boolean optsOut(PodJson pod) {
    return pod.annotation(Keys.MODE).strip().equalsIgnoreCase("Skip");
  }

  PodOptions options() {
    String text = pod.annotation(Keys.MODE);
    Optional<Mode> mode = pod.hasAnnotation(Keys.MODE) ? Mode.parse(text) : Optional.of(Mode.AUTO);
    if (mode.isEmpty() && !optsOut(pod)) {
      ignored(Keys.MODE, "Auto, ForceOn, ForceOff, PcieP2P or Skip");
    }
    if (pod.json().at("/metadata/labels").has(Keys.MODE)) {
      warnings.add(Keys.MODE + " is ignored as a label; make it an annotation");
    }
    Optional<List<String>> groupBy = groupBy();
    return new PodOptions(
        optsOut(pod),
        mode.orElse(Mode.AUTO),
        UserVariables.leftAlone(
            NAME_SEPARATOR.splitAsStream(pod.annotation(Keys.LEAVE_ALONE)).toList()),
        groupBy,
        List.copyOf(warnings));
  }

  Optional<EngineSpec> engineOf(ContainerJson container) {
    return Optional.ofNullable(engines.getOrDefault(container.name(), engines.get("")));
  }

  /**
   * Returns the GPUs that the annotation declares for the container. A count that names no
   * container applies to those that set NVIDIA_VISIBLE_DEVICES, or to the first container if none
   * does.
   */
  Optional<ContainerModel.DeviceRequest> visibleGpusOf(ContainerJson container) {
    ContainerModel.DeviceRequest forAll = visibleGpus.get("");
    if (forAll == null || visibleGpus.containsKey(container.name())) {
      return Optional.ofNullable(visibleGpus.get(container.name()));
    }
    List<ContainerJson> all = pod.containers();
    boolean applies =
        seesGpus(container)
            || (all.getFirst().name().equals(container.name())
                && all.stream().noneMatch(PodOptionsParser::seesGpus));
    return applies ? Optional.of(forAll) : Optional.empty();
  }

  private static boolean seesGpus(ContainerJson container) {
    return container
        .json()
        .path("env")
        .valueStream()
        .anyMatch(
            entry ->
                entry.path("name").asText().equals("NVIDIA_VISIBLE_DEVICES")
                    && (entry.has("valueFrom")
                        || !entry.path("value").asText().matches("|none|void")));
  }

  private static Optional<ContainerModel.DeviceRequest> gpuCount(String text) {
    if (!text.matches("all|[1-9]\\d{0,2}")) {
      return Optional.empty();
    }
    boolean all = text.equals("all");
    return Optional.of(
        new ContainerModel.DeviceRequest(
            ContainerModel.Source.VARIABLE,
            NodeInfo.GPU_RESOURCE,
            all ? 1 : Integer.parseInt(text),
            all ? NodeTopology.MAX_GPUS : Integer.parseInt(text)));
  }

  private Optional<List<String>> groupBy() {
    String text = pod.annotation(Keys.GROUP_BY).strip();
    if (text.isEmpty() || text.equalsIgnoreCase("none")) {
      return text.isEmpty() ? Optional.empty() : Optional.of(List.of());
    }
    List<String> keys = LIST_SEPARATOR.splitAsStream(text).limit(MAX_GROUP_KEYS + 1).toList();
    if (keys.isEmpty()
        || keys.size() > MAX_GROUP_KEYS
        || !TuningMarks.authorsLabels(pod).keySet().containsAll(keys)) {
      ignored(Keys.GROUP_BY, "none, or up to 8 keys of labels that the pod has");
      return Optional.empty();
    }
    return Optional.of(keys);
  }

  private <T> Map<String, T> perContainer(
      String key, Function<String, Optional<T>> parse, String expected) {
    if (!pod.hasAnnotation(key)) {
      return Map.of();
    }
    Set<String> names = pod.containers().stream().map(ContainerJson::name).collect(toSet());
    var values = new HashMap<String, T>();
    for (String item :
        Stream.of(pod.annotation(key).split(","))
            .map(String::strip)
            .filter(item -> !item.isEmpty())
            .toList()) {
      Matcher parts = ITEM.matcher(item.toLowerCase(Locale.ROOT));
      Optional<T> value = parts.matches() ? parse.apply(parts.group(2)) : Optional.empty();
      if (value.isEmpty() || (parts.group(1) != null && !names.contains(parts.group(1)))) {
        ignored(key, expected);
        return Map.of();
      }
      values.put(requireNonNullElse(parts.group(1), ""), value.get());
    }
    return values;
  }

  private void ignored(String key, String expected) {
    warnings.add(
        "%s: %s is ignored; use %s".formatted(key, Excerpt.of(pod.annotation(key)), expected));
  }
}
