package dev.gputopo.agent.deviceplugin;

import static java.util.Objects.requireNonNullElseGet;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.core.text.Excerpt;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads the node's Container Device Interface (CDI) specifications. */
final class CdiSpecs {
  private static final Logger LOG = LoggerFactory.getLogger(CdiSpecs.class);

  /** NVIDIA's file for eight GPUs has about 40 KiB. */
  private static final long MAX_BYTES = 2 << 20;

  private record Version(Path file, FileTime modified, long size) {}

  private final ObjectMapper json = new ObjectMapper();
  private final ObjectMapper yaml = new YAMLMapper();

  /** The plugin asks every few seconds, so a file is parsed again only when it has changed. */
  private Map<Version, JsonNode> parsed = Map.of();

  /**
   * Returns the specifications in the order of the directories. A file that cannot be parsed is
   * logged once and skipped.
   */
  List<JsonNode> read(List<Path> directories) throws IOException {
    var current = new LinkedHashMap<Version, JsonNode>();
    for (Path directory : directories) {
      for (String name : HostRoot.list(directory)) {
        Path file = directory.resolve(name);
        if (name.matches(".*\\.(json|yaml)") && Files.isRegularFile(file)) {
          var version = new Version(file, Files.getLastModifiedTime(file), Files.size(file));
          current.put(version, requireNonNullElseGet(parsed.get(version), () -> parse(version)));
        }
      }
    }
    parsed = current;
    return List.copyOf(current.values());
  }

  private JsonNode parse(Version version) {
    try {
      if (version.size() > MAX_BYTES) {
        throw new IOException("it is larger than the limit of 2 MiB");
      }
      return (version.file().toString().endsWith(".json") ? json : yaml)
          .readTree(version.file().toFile());
    } catch (IOException e) {
      LOG.warn("skipped the CDI file {}: {}", version.file(), Excerpt.line(e.toString()));
      return json.missingNode();
    }
  }
}
