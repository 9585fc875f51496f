package dev.gputopo.core.capture.facts;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.builder.TopologyBuilder;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.PciePath;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The adapters in {@code /sys/class/infiniband}. */
public record RdmaFacts(Facts facts) {
  /** The rate that a port had when the agent last saw it active. Only on one that is not now. */
  public static final String EARLIER_RATE = "earlier_rate";

  private static final int MAX_PORT = 255;
  private static final Pattern RATE = Pattern.compile("(\\d{1,5}(?:\\.\\d{1,3})?) Gb/sec");
  private static final Pattern STATE = Pattern.compile("(?:\\d+: )?([A-Za-z_]{1,16})");

  /**
   * Replaces the machine's NICs with these adapters, because nvidia-smi's list has no ports and
   * includes virtual functions.
   */
  public void addTo(TopologyBuilder machine, PcieFacts pcie) {
    Map<String, Facts> adapters = facts.at("nic").branches();
    if (adapters.size() > NodeTopology.MAX_NICS) {
      throw new BadInputException("more NICs than the limit of " + NodeTopology.MAX_NICS);
    }
    var listed = new HashMap<String, List<PciePath>>();
    machine.nics.forEach(nic -> listed.put(nic.name(), nic.paths()));
    machine.nics.clear();
    List<PciLocation> gpus = machine.gpus.stream().map(pcie::place).toList();
    adapters.forEach(
        (name, adapter) -> {
          List<PciePath> paths =
              listed.getOrDefault(
                  name, gpus.stream().map(PciLocation.of(adapter)::pathTo).toList());
          List<Nic.PortStatus> ports = ports(name, adapter, machine.warnings);
          machine.nics.add(Nic.of(name, paths, ports));
          machine.nicsAsSeenEarlier.add(
              Nic.of(
                  name, paths, ports.stream().map(port -> asSeenEarlier(adapter, port)).toList()));
        });
  }

  private static List<Nic.PortStatus> ports(String name, Facts adapter, List<String> warnings) {
    var ports = new ArrayList<Nic.PortStatus>();
    for (int number = 0; number <= MAX_PORT; number++) {
      Facts port = adapter.at("port").branches().get(String.valueOf(number));
      if (port != null) {
        String state =
            leading(STATE, port, "state").map(word -> word.toLowerCase(Locale.ROOT)).orElse(null);
        Double gbits = leading(RATE, port, "rate").map(Double::valueOf).orElse(null);
        if (state == null || (state.equals("active") && gbits == null)) {
          warnings.add(
              "RDMA: the %s of %s port %d cannot be read"
                  .formatted(state == null ? "state" : "rate", name, number));
        }
        ports.add(new Nic.PortStatus(number, state, linkLayer(port), gbits));
      }
    }
    return ports;
  }

  private static Nic.PortStatus asSeenEarlier(Facts adapter, Nic.PortStatus port) {
    return leading(RATE, adapter.at("port").at(port.number()), EARLIER_RATE)
        .map(
            rate ->
                new Nic.PortStatus(
                    port.number(), Nic.ACTIVE, port.linkLayer(), Double.valueOf(rate)))
        .orElse(port);
  }

  private static Nic.@Nullable LinkLayer linkLayer(Facts port) {
    return switch (port.text("link_layer").orElse("")) {
      case "InfiniBand" -> Nic.LinkLayer.INFINIBAND;
      case "Ethernet" -> Nic.LinkLayer.ROCE;
      default -> null;
    };
  }

  private static Optional<String> leading(Pattern form, Facts port, String name) {
    return port.text(name)
        .map(form::matcher)
        .filter(Matcher::lookingAt)
        .map(found -> found.group(1));
  }
}
