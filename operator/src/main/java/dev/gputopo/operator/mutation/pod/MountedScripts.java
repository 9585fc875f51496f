package dev.gputopo.operator.mutation.pod;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.core.WorkBudget;
import dev.gputopo.operator.view.ReferenceKind;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds the scripts in mounted ConfigMaps that a container's command names. */
final class MountedScripts {
  private static final Pattern SEPARATORS = Pattern.compile("[\\s;&|\"'()=]+");
  private static final Pattern DATA_FILE = Pattern.compile("\\.(?:ya?ml|json|jinja2?|txt|toml)\\z");

  private MountedScripts() {}

  static List<String> of(PodJson pod, ContainerJson container, ReferenceReader reader) {
    var scripts = new ArrayList<String>();
    String commandLine = null;
    for (JsonNode mount : container.json().path("volumeMounts")) {
      List<JsonNode> configMaps = configMapsOf(pod, mount.path("name").asText());
      if (configMaps.isEmpty()) {
        continue;
      }
      commandLine = commandLine == null ? container.spec().commandLine() : commandLine;
      Set<String> files =
          filesNamed(commandLine, mount, container.json().path("workingDir").asText(""));
      for (JsonNode configMap : configMaps) {
        Set<String> keys = keysOf(configMap, files);
        if (!keys.isEmpty()) {
          reader
              .get(
                  ReferenceKind.CONFIG_MAP,
                  configMap.path("name").asText(),
                  "files " + keys,
                  keys::contains)
              .object()
              .ifPresent(
                  map -> keys.forEach(key -> scripts.add(map.path("data").path(key).asText(""))));
        }
      }
    }
    return scripts;
  }

  private static List<JsonNode> configMapsOf(PodJson pod, String volumeName) {
    WorkBudget.spend(pod.json().at("/spec/volumes").size());
    return pod.json()
        .at("/spec/volumes")
        .valueStream()
        .filter(volume -> volume.path("name").asText().equals(volumeName))
        .flatMap(
            volume ->
                Stream.concat(Stream.of(volume), volume.at("/projected/sources").valueStream()))
        .map(source -> source.path("configMap"))
        .filter(JsonNode::isObject)
        .toList();
  }

  /**
   * Returns the files of the volume that the command names, by their paths within it. Data files
   * are left out.
   */
  private static Set<String> filesNamed(String commandLine, JsonNode mount, String workingDir) {
    WorkBudget.spend(commandLine.length());
    String root = ContainerJson.normalised(mount.path("mountPath").asText());
    String subPath = mount.path("subPath").asText("");
    var files = new TreeSet<String>();
    // Every pod mounts its service account's ConfigMap, so the common case must be quick. From
    // outside the mount, a path can lead into it only through its last directory.
    String directory = root.substring(Math.max(root.lastIndexOf('/'), root.lastIndexOf('?')) + 1);
    if (!commandLine.contains(directory)
        && !ContainerJson.normalised(workingDir).startsWith(root)) {
      return files;
    }
    for (String word : SEPARATORS.split(commandLine, -1)) {
      if (!word.isEmpty() && !DATA_FILE.matcher(word).find()) {
        String path =
            ContainerJson.normalised(word.startsWith("/") ? word : workingDir + "/" + word);
        if (subPath.isEmpty() ? path.startsWith(root + "/") : path.equals(root)) {
          files.add(subPath.isEmpty() ? path.substring(root.length() + 1) : subPath);
        }
      }
    }
    return files;
  }

  private static Set<String> keysOf(JsonNode configMap, Set<String> files) {
    JsonNode items = configMap.path("items");
    return items.isEmpty()
        ? files
        : items
            .valueStream()
            .filter(item -> files.contains(item.path("path").asText()))
            .map(item -> item.path("key").asText())
            .collect(Collectors.toCollection(TreeSet::new));
  }
}
