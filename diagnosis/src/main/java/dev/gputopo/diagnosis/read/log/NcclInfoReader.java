package dev.gputopo.diagnosis.read.log;

import dev.gputopo.core.probe.NcclLog;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * What NCCL's INFO lines say about a job: its ranks and hosts, and the transports that it chose.
 */
public final class NcclInfoReader {
  /** Past this many hosts or processes, further ones are not recorded. */
  private static final int MAX_ENTRIES = 32_768;

  /** Past this many hosts without GPUDirect RDMA, further ones are not recorded. */
  private static final int MAX_QUOTED_HOSTS = 1024;

  private static final Pattern RANK = Pattern.compile(" rank (\\d{1,6})");
  private static final Pattern DEVICE = Pattern.compile("\\[\\d{1,3}\\][\\w+.-]{1,200}:\\d{1,3}/");

  private record Membership(int rank, int of) {}

  public final Map<String, Integer> rdmaDevicesByHost = new TreeMap<>();
  public final Map<String, String> versionByHost = new TreeMap<>();

  /** For each host that never uses GPUDirect RDMA, its first line that receives without it. */
  public final Map<String, Occurrences> withoutGpuDirectByHost = new TreeMap<>();

  public final Set<String> hostsWithGpuDirect = new HashSet<>();

  /** The NVLink clique of each host whose fabric is ready. */
  public final Map<String, String> cliqueByHost = new TreeMap<>();

  private final LinesByKind lines;

  private final Map<LogLine.NcclProcess, Membership> ranks = new HashMap<>();
  private final Set<String> hosts = new HashSet<>();
  private String lastHost = "";
  private int driverCuda;
  private int nodes;
  private int worldSize;

  NcclInfoReader(LinesByKind lines) {
    this.lines = lines;
  }

  List<LineRule> rules() {
    return List.of(
        new LineRule(NcclLog.CHANNEL, this::channel),
        new LineRule(" nranks (\\d{1,6}) (?:nNodes (\\d{1,6}))?", this::communicator),
        new LineRule(
            "NCCL INFO Using network (\\w+)",
            (line, match) -> {
              host(line);
              lines.add(
                  match.group(1).equals("Socket")
                      ? LineKind.USING_SOCKET
                      : LineKind.USING_OTHER_NETWORK,
                  line,
                  match);
            }),
        new LineRule("NET/IB ?: Using (?=\\[\\d)", (line, _) -> rdmaDevices(line)),
        new LineRule(
            "NCCL version (\\d\\.\\d{1,3}\\.\\d{1,3})\\S{0,12}\\+cuda(\\d\\d)\\.", this::version),
        new LineRule(
            "NCCL INFO cudaDriverVersion (\\d\\d)\\d{3}\\b",
            (line, match) -> {
              lastHost = host(line).orElse("");
              driverCuda = Integer.parseInt(match.group(1));
            }),
        new LineRule(
            " fabric UUID (?!0+\\.0+ )([\\da-f.]{3,40} cliqueId \\w{1,12}) state 3 ",
            (line, match) -> host(line).ifPresent(host -> cliqueByHost.put(host, match.group(1)))),
        new LineRule("Bootstrap ?: Using ", (line, _) -> host(line)),
        new LineRule("--num_(?:nodes|machines)[= ](?:[2-9]|1\\d)", this::launch),
        new LineRule(
            "nnodes(?:=|': | )(?:[2-9]|1\\d)(?=.{0,200}(?:rank|rdzv|master|nproc|dist.init))",
            this::launch));
  }

  Optional<Integer> rankOf(LogLine.NcclProcess process) {
    return Optional.ofNullable(ranks.get(process)).map(Membership::rank);
  }

  /** The size of the largest communicator, or 0 if no line gives one. */
  public int worldSize() {
    return worldSize;
  }

  public Set<Integer> ranksSeen() {
    return ranks.values().stream()
        .filter(member -> member.of() == worldSize)
        .map(Membership::rank)
        .collect(Collectors.toSet());
  }

  /** Whether there is any of NCCL's INFO output. */
  public boolean any() {
    return !hosts.isEmpty()
        || worldSize > 0
        || lines.hasAny(LineKind.VIA_P2P, LineKind.VIA_SHM)
        || usesNetwork();
  }

  /** NCCL's own count of nodes, or 0. Older releases do not print it. */
  public int nodes() {
    return nodes;
  }

  /** Whether the hosts, the channels or the command show more than one node. */
  public boolean showsSeveralNodes() {
    return usesNetwork() || hosts.size() > 1 || lines.hasAny(LineKind.SEVERAL_NODES);
  }

  private boolean usesNetwork() {
    return lines.hasAny(
        LineKind.VIA_SOCKET, LineKind.VIA_RDMA_THROUGH_HOST, LineKind.GPUDIRECT_USED);
  }

  /**
   * Records a host's NCCL version. Older releases print it with no host prefix, just after the
   * driver's version, so that line's host is used.
   */
  private void version(LogLine line, MatchResult match) {
    host(line)
        .or(() -> Optional.of(lastHost).filter(host -> !host.isEmpty()))
        .ifPresent(host -> versionByHost.put(host, match.group(1)));
    if (driverCuda > 0 && Integer.parseInt(match.group(2)) > driverCuda) {
      lines.add(LineKind.BUILT_FOR_NEWER_CUDA, line, match);
    }
    lastHost = "";
    driverCuda = 0;
  }

  private void launch(LogLine line, MatchResult match) {
    if (!line.text().contains("NCCL INFO")) {
      lines.add(LineKind.SEVERAL_NODES, line, match);
    }
  }

  private void channel(LogLine line, MatchResult match) {
    String detail = match.group(2);
    if (detail.contains("GDRDMA")) {
      lines.add(LineKind.GPUDIRECT_USED, line, match);
      host(line).filter(hostsWithGpuDirect::add).ifPresent(withoutGpuDirectByHost::remove);
      return;
    }
    LineKind transport =
        switch (match.group(1)) {
          case "P2P" -> LineKind.VIA_P2P;
          case "SHM" -> LineKind.VIA_SHM;
          default ->
              detail.startsWith("Socket") ? LineKind.VIA_SOCKET : LineKind.VIA_RDMA_THROUGH_HOST;
        };
    lines.add(transport, line, match);
    // NCCL often sends through host memory by choice, so only receiving counts.
    if (transport == LineKind.VIA_RDMA_THROUGH_HOST
        && line.text().contains("[receive]")
        && withoutGpuDirectByHost.size() < MAX_QUOTED_HOSTS) {
      host(line)
          .filter(host -> !hostsWithGpuDirect.contains(host))
          .ifPresent(
              host ->
                  withoutGpuDirectByHost.computeIfAbsent(
                      host, _ -> Occurrences.of(line, match.start())));
    }
  }

  /** Reads a line such as "comm 0x1 rank 3 nranks 8". */
  private void communicator(LogLine line, MatchResult match) {
    int size = Integer.parseInt(match.group(1));
    nodes = Math.max(nodes, match.group(2) == null ? 0 : Integer.parseInt(match.group(2)));
    // A process has a rank in each of its communicators. The largest one gives its global rank.
    if (size < worldSize || ranks.size() >= MAX_ENTRIES) {
      return;
    }
    Matcher rank =
        RANK.matcher(line.text())
            .region(Math.max(0, line.text().lastIndexOf(" rank ", match.start())), match.start());
    if (rank.matches()) {
      worldSize = size;
      line.process()
          .ifPresent(
              process ->
                  ranks.merge(
                      process,
                      new Membership(Integer.parseInt(rank.group(1)), size),
                      (old, now) -> now.of() > old.of() ? now : old));
    }
  }

  private void rdmaDevices(LogLine line) {
    int devices = (int) DEVICE.matcher(line.text()).results().count();
    host(line).ifPresent(host -> rdmaDevicesByHost.merge(host, devices, Math::max));
  }

  private Optional<String> host(LogLine line) {
    Optional<String> host =
        line.process().map(LogLine.NcclProcess::host).filter(_ -> hosts.size() < MAX_ENTRIES);
    host.ifPresent(hosts::add);
    return host;
  }
}
