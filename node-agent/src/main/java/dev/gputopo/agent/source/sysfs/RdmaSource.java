package dev.gputopo.agent.source.sysfs;

import dev.gputopo.agent.source.FactSource;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.core.capture.facts.FactFile;
import dev.gputopo.core.capture.facts.Facts;
import dev.gputopo.core.capture.facts.RdmaFacts;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.core.topology.Nic;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** The RDMA adapters and their ports, from sysfs. Their GUIDs and addresses are never read. */
public final class RdmaSource implements FactSource {
  private final HostRoot host;

  /**
   * The last rate of each port that was seen active, which tells a failed port from an unused one.
   */
  private final Map<Path, String> activeRates = new HashMap<>();

  public RdmaSource(HostRoot host) {
    this.host = host;
  }

  @Override
  public String name() {
    return "rdma";
  }

  @Override
  public List<TextFile> read(List<String> busIds, Consumer<String> problems) throws IOException {
    Path adapters = host.resolve("/sys/class/infiniband");
    var facts = new Facts();
    for (String name : HostRoot.list(adapters)) {
      Path adapter = adapters.resolve(name);
      if (!Nic.NAME.matcher(name).matches()) {
        problems.accept("RDMA: " + Excerpt.of(name) + " is left out, as that is not a device name");
      } else if (!isVirtualFunction(adapter)) {
        Facts nic = facts.branch("nic").branch(name);
        nic.put("node_type", HostRoot.read(adapter.resolve("node_type")).orElse("unknown"));
        PciTree.notePlace(adapter.resolve("device"), nic);
        try {
          readPorts(adapter.resolve("ports"), nic);
        } catch (IOException e) {
          problems.accept("RDMA: the ports of " + name + " cannot be listed");
        }
      }
    }
    return facts.branches().isEmpty()
        ? List.of()
        : List.of(new FactFile(FactFile.Kind.RDMA, facts).toFile());
  }

  /**
   * A virtual function shares its parent's wire, so it is left out. A VM sees no parent, so there
   * the virtual function counts as an adapter.
   */
  private static boolean isVirtualFunction(Path adapter) {
    return Files.exists(adapter.resolve("device/physfn"), LinkOption.NOFOLLOW_LINKS);
  }

  private void readPorts(Path ports, Facts nic) throws IOException {
    for (String number : HostRoot.list(ports)) {
      if (number.matches("\\d{1,3}")) {
        Facts port = nic.branch("port").branch(number);
        Path directory = ports.resolve(number);
        port.put("state", HostRoot.read(directory.resolve("state")).orElse("?"));
        HostRoot.copy(directory, port, "phys_state", "rate", "link_layer");
        if (port.text("state").orElseThrow().endsWith(": ACTIVE")) {
          port.text("rate").ifPresent(rate -> activeRates.put(directory, rate));
        } else {
          port.put(RdmaFacts.EARLIER_RATE, Optional.ofNullable(activeRates.get(directory)));
        }
      }
    }
  }
}
