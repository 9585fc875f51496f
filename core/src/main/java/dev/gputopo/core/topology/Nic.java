package dev.gputopo.core.topology;

import java.util.List;
import java.util.regex.Pattern;

/**
 * One RDMA adapter.
 *
 * @param paths its route to each GPU, by GPU index
 * @param activePorts empty when none is active, or when that is not known
 */
public record Nic(String name, List<PciePath> paths, List<Port> activePorts) {
  public static final Pattern NAME = Pattern.compile("[A-Za-z][\\w.-]{0,63}");

  /** What a port speaks. */
  public enum LinkLayer implements LowerCaseNamed {
    INFINIBAND,
    ROCE
  }

  /** A port, with its rate in Gb/s. */
  public record Port(LinkLayer linkLayer, double gbits) {
    public Port {
      Checks.present(linkLayer, "a port's link layer");
      Checks.that(gbits >= 0 && gbits < 1e6, "a port's rate is out of range");
    }
  }

  public Nic {
    Checks.that(NAME.matcher(name).matches(), "a NIC's name is not a device name");
    paths = List.copyOf(paths);
    activePorts = List.copyOf(activePorts);
  }
}
