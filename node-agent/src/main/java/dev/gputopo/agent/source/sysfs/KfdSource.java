package dev.gputopo.agent.source.sysfs;

import dev.gputopo.agent.source.FactSource;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.agent.source.NoGpuRuntimeException;
import dev.gputopo.core.capture.facts.FactFile;
import dev.gputopo.core.capture.facts.Facts;
import dev.gputopo.core.capture.facts.KfdFacts;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.TextFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.function.Consumer;

/** AMD's GPUs, from the topology that their kernel driver puts in sysfs. */
public record KfdSource(HostRoot host) implements FactSource {
  private static final List<String> KEPT =
      List.of(
          "simd_count", "vendor_id", "device_id", "gfx_target_version", "domain", "location_id");

  @Override
  public String name() {
    return "kfd";
  }

  @Override
  public List<TextFile> read(List<String> busIds, Consumer<String> problems) throws IOException {
    Path linked = host.resolve("/sys/class/kfd/kfd/topology/nodes");
    Path nodes =
        Files.isDirectory(linked)
            ? linked
            : host.resolve("/sys/devices/virtual/kfd/kfd/topology/nodes");
    var facts = new Facts();
    var hives = new HashMap<String, Integer>();
    var unreadable = new ArrayList<String>();
    for (String id : numbered(nodes)) {
      Facts properties = properties(nodes.resolve(id));
      if (properties.number("simd_count").isEmpty()) {
        unreadable.add(id);
      } else if (KfdFacts.isGpu(properties)) {
        Facts node = facts.branch("node").branch(id);
        KEPT.forEach(name -> node.put(name, properties.text(name)));
        // A hive's ID is globally unique, so it is replaced by a sequence number.
        node.put(
            "hive",
            properties
                .text("hive_id")
                .filter(hive -> !hive.equals("0"))
                .map(hive -> hives.computeIfAbsent(hive, _ -> hives.size() + 1)));
        Path links = nodes.resolve(id).resolve("io_links");
        for (String number : numbered(links)) {
          Facts link = properties(links.resolve(number));
          link.number("node_to")
              .ifPresent(to -> node.branch("linkTypeTo").put(to, link.number("type")));
        }
      }
    }
    boolean hasGpu = !facts.branches().isEmpty();
    if (!unreadable.isEmpty()) {
      // The driver shows a GPU's properties only to a process that may open the GPU.
      String problem =
          "KFD %s %s cannot be read; this process may lack access to /dev/dri"
              .formatted(
                  unreadable.size() == 1 ? "node" : "nodes",
                  Excerpt.line(String.join(", ", unreadable)));
      if (!hasGpu) {
        throw new NoGpuRuntimeException(NoGpuRuntimeException.Kind.FAILED, problem);
      }
      problems.accept(problem);
    }
    return hasGpu ? List.of(new FactFile(FactFile.Kind.KFD, facts).toFile()) : List.of();
  }

  private static List<String> numbered(Path directory) throws IOException {
    return HostRoot.list(directory).stream().filter(name -> name.matches("\\d{1,6}")).toList();
  }

  private static Facts properties(Path directory) {
    var properties = new Facts();
    HostRoot.read(directory.resolve("properties"))
        .orElse("")
        .lines()
        .map(line -> line.strip().split("\\s+", 2))
        .filter(words -> words.length == 2)
        .forEach(words -> properties.put(words[0], words[1]));
    return properties;
  }
}
