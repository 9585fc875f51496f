package dev.gputopo.core.capture.facts;

import dev.gputopo.core.capture.builder.TopologyBuilder;
import dev.gputopo.core.topology.Imex;
import dev.gputopo.core.topology.Vendor;
import java.util.Set;
import java.util.regex.Pattern;

/** Whether the driver offers IMEX channels, and which of them exist. */
public record ImexFacts(Facts facts) {
  public static final String CHANNEL_DEVICE = "nvidia-caps-imex-channels";

  private static final Pattern CHANNEL = Pattern.compile("channel\\d{1,6}");

  public void addTo(TopologyBuilder machine) {
    Set<String> drivers = facts.at("driver").values().keySet();
    // A device list with no NVIDIA entry, as under WSL or gVisor, does not show whether the driver
    // supports IMEX.
    if (machine.vendor != Vendor.NVIDIA || drivers.isEmpty()) {
      return;
    }
    machine.imex = drivers.contains(CHANNEL_DEVICE) ? Imex.SUPPORTED : Imex.UNSUPPORTED;
    machine.imexChannels =
        facts.at("device").values().keySet().stream()
            .filter(CHANNEL.asMatchPredicate())
            .map(name -> Integer.valueOf(name.substring("channel".length())))
            .sorted()
            .toList();
  }
}
