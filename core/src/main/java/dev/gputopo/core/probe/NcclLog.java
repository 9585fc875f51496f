package dev.gputopo.core.probe;

import dev.gputopo.core.text.Excerpt;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads the lines that NCCL prints under {@code NCCL_DEBUG=INFO}, for the probes and for {@code
 * doctor}.
 */
public final class NcclLog {
  /** The end of a channel's line. Its groups are the transport and the details. */
  public static final String CHANNEL = " via (P2P|SHM|NET)/([\\w/() ]{0,60})";

  /** Bridges, tunnels and the host's ends of pods' links, which other nodes cannot reach. */
  public static final String LOCAL_INTERFACES =
      "docker\\d*|virbr\\d*|br-\\w{12}|veth\\w{7,8}|cali\\w{11}|lxc\\w{12}|ip6tnl0|kube-ipvs0|nodelocaldns";

  private static final String WARNING = " NCCL WARN ";

  private static final Pattern TRANSPORT =
      Pattern.compile(" NCCL INFO .*" + CHANNEL + "| NCCL INFO NVLS comm ");

  /** An IPv4 or IPv6 address or a host name, before the port that NCCL writes in angle brackets. */
  private static final Pattern ADDRESS = Pattern.compile("[\\w.:%-]{1,255}<\\d{1,5}>");

  private static final Pattern OUT_OF_RESOURCES =
      Pattern.compile(
          "(?i)out of memory|cannot allocate memory|no space left|too many open files|failed to"
              + " (extend|create shared memory file) /dev/shm|creating shared memory segment");

  private static final Pattern WRONG_BUILD =
      Pattern.compile(
          "(?i)driver version is insufficient|no kernel image|named symbol not found"
              + "|invalid device function|unsupported toolchain|PTX JIT compiler library not found"
              + "|failed to open libnvidia-ml");

  private static final Pattern NVLS_SOURCE = Pattern.compile("\\b(?:nvls|multicast)\\.cc:");

  /** NCCL 2.32 prints these warnings at every start on a machine without RDMA or GDRCopy. */
  private static final Pattern HARMLESS =
      Pattern.compile("lib wrapper not initialized|rma_socket requires GDRCopy");

  private static final String NVLS = "NVLS: ";

  private NcclLog() {}

  /**
   * Whether the warning is about NVLS, which says "out of memory" when the NVSwitch has no
   * multicast group to give.
   */
  public static boolean isAboutNvls(String warning) {
    return warning.contains("NVLS");
  }

  /**
   * Returns the transport that a line names, such as "P2P/CUMEM", "SHM/direct", "NET/Socket" or
   * "NVLS".
   */
  public static Optional<String> transport(String line) {
    Matcher found = TRANSPORT.matcher(line);
    if (!found.find()) {
      return Optional.empty();
    }
    return Optional.of(
        found.group(1) == null
            ? "NVLS"
            : (found.group(1) + "/" + found.group(2).replaceFirst("[^A-Za-z].*", "")));
  }

  /** Whether NCCL prints the warning in healthy jobs too. */
  public static boolean isHarmless(String line) {
    return HARMLESS.matcher(line).find();
  }

  /**
   * Returns the text of a line's warning. The host's name and addresses are removed, because a
   * capture will hold the text.
   */
  public static Optional<String> warning(String line) {
    int start = line.indexOf(WARNING);
    return start < 0 || isHarmless(line)
        ? Optional.empty()
        : Optional.of(
            (NVLS_SOURCE.matcher(line.substring(0, start)).find() ? NVLS : "")
                + Excerpt.line(
                    ADDRESS
                        .matcher(line.substring(start + WARNING.length()))
                        .replaceAll("a rank")));
  }

  /** Whether the warning is about the probe's own memory, shared memory or file handles. */
  public static boolean isOutOfResources(String warning) {
    return OUT_OF_RESOURCES.matcher(warning).find();
  }

  /** Whether the warning says that this build of NCCL cannot run with this driver or GPU. */
  public static boolean isWrongBuild(String warning) {
    return WRONG_BUILD.matcher(warning).find();
  }
}
