package dev.gputopo.agent.source.sysfs;

import dev.gputopo.agent.source.FactSource;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.core.capture.facts.FactFile;
import dev.gputopo.core.capture.facts.Facts;
import dev.gputopo.core.capture.facts.HostFacts;
import dev.gputopo.core.text.TextFile;
import java.nio.file.Files;
import java.util.List;
import java.util.function.Consumer;

/** Detects WSL2 by its kernel's name or, for a custom kernel, by its GPU device. */
public record HostSource(HostRoot host) implements FactSource {
  @Override
  public String name() {
    return "host";
  }

  @Override
  public List<TextFile> read(List<String> busIds, Consumer<String> problems) {
    String kernel =
        HostRoot.read(host.resolve("/proc/sys/kernel/osrelease")).orElse("")
            + HostRoot.read(host.resolve("/proc/version")).orElse("");
    if (!HostFacts.showsWsl2(kernel) && !Files.exists(host.resolve("/dev/dxg"))) {
      return List.of();
    }
    var facts = new Facts();
    facts.put(HostFacts.WSL2, 1);
    return List.of(new FactFile(FactFile.Kind.HOST, facts).toFile());
  }
}
