package dev.gputopo.operator.mutation.pod;

import dev.gputopo.core.Keys;
import dev.gputopo.core.engine.Engines;
import dev.gputopo.core.tuning.rule.UserVariables;
import dev.gputopo.operator.model.ContainerModel;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Keeps on the pod what was found in its claims and ConfigMaps at creation. They may be gone by the
 * time of the binding, which has no time to read them anyway.
 */
public final class RecordedReferences {
  /** The suffix of the key of the annotation that holds a container's references. */
  static final String KEY = "references";

  private static final Pattern CLAIM =
      Pattern.compile("([a-z0-9-]{1,63})=([a-z0-9.-]{1,253}):(\\d{1,3})-(\\d{1,3})");
  private static final String IMEX_CHANNEL = "imex-channel";
  private static final String DRA_RESOURCE = "dra-resource";
  private static final String PASSES_FLAG = "passes-flag";
  private static final String ENGINE = "engine=";
  private static final String CONFIG_MAP = "configmap:";
  private static final String LAUNCHER = "launcher:";

  private RecordedReferences() {}

  /** Only claims of the given device classes are kept. */
  public static Map<String, String> annotations(
      List<ContainerModel> containers, List<String> deviceClasses) {
    var annotations = new LinkedHashMap<String, String>();
    var claims = new ArrayList<String>();
    for (ContainerModel container : containers) {
      ContainerModel.References references = container.references();
      references.claims().stream()
          .filter(claim -> deviceClasses.contains(claim.name()))
          .forEach(
              claim ->
                  claims.add(
                      "%s=%s:%d-%d"
                          .formatted(container.name(), claim.name(), claim.least(), claim.most())));
      var words = new ArrayList<String>();
      if (references.claimsImexChannel()) {
        words.add(IMEX_CHANNEL);
      }
      if (references.draBacksResource()) {
        words.add(DRA_RESOURCE);
      }
      if (references.launcherHandlesFlag()) {
        words.add(PASSES_FLAG);
      }
      references.launcherEngine().ifPresent(engine -> words.add(ENGINE + engine.id()));
      new TreeMap<>(references.configMaps().values())
          .forEach((name, value) -> words.add(CONFIG_MAP + name + "=" + value));
      new TreeMap<>(references.launcher().values())
          .forEach((name, value) -> words.add(LAUNCHER + name + "=" + value));
      if (!words.isEmpty()) {
        annotations.put(PodSlots.annotationKey(container.name(), KEY), String.join(" ", words));
      }
    }
    if (!claims.isEmpty()) {
      annotations.put(Keys.CLAIMED, String.join(",", claims));
    }
    return annotations;
  }

  static ContainerModel.References read(PodJson pod, String container) {
    List<String> words = List.of(pod.annotation(PodSlots.annotationKey(container, KEY)).split(" "));
    return new ContainerModel.References(
        CLAIM
            .matcher(pod.annotation(Keys.CLAIMED))
            .results()
            .filter(entry -> entry.group(1).equals(container))
            .map(
                entry ->
                    new ContainerModel.DeviceRequest(
                        ContainerModel.Source.DRA,
                        entry.group(2),
                        Integer.parseInt(entry.group(3)),
                        Integer.parseInt(entry.group(4))))
            .toList(),
        words.contains(IMEX_CHANNEL),
        words.contains(DRA_RESOURCE),
        variables(words, CONFIG_MAP),
        variables(words, LAUNCHER),
        after(words, ENGINE).findFirst().flatMap(Engines::byId),
        words.contains(PASSES_FLAG));
  }

  private static UserVariables variables(List<String> words, String prefix) {
    return new UserVariables(
        after(words, prefix)
            .map(word -> word.split("=", 2))
            .filter(parts -> parts.length == 2)
            .collect(Collectors.toMap(parts -> parts[0], parts -> parts[1], (first, _) -> first)));
  }

  private static Stream<String> after(List<String> words, String prefix) {
    return words.stream()
        .filter(word -> word.startsWith(prefix))
        .map(word -> word.substring(prefix.length()));
  }
}
