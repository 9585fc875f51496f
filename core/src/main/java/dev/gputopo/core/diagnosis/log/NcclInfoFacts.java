package dev.gputopo.core.diagnosis.log;

import static dev.gputopo.core.diagnosis.VariableChecks.LOCAL_INTERFACES;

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
final class NcclInfoFacts {
  /** Past this many hosts or processes, further ones are not recorded. */
  private static final int MAX_ENTRIES = 32_768;

  /** Past this many hosts without GPUDirect RDMA, further ones are not recorded. */
  private static final int MAX_QUOTED_HOSTS = 1024;

  private static final Pattern RANK = Pattern.compile(" rank (\\d{1,6})");
  private static final Pattern DEVICE = Pattern.compile("\\[\\d{1,3}\\][\\w+.-]{1,200}:\\d{1,3}/");

  private record Membership(int rank, int of) {}

  final Occurrences viaP2p = new Occurrences();
  final Occurrences viaShm = new Occurrences();
  final Occurrences viaSocket = new Occurrences();
  final Occurrences viaRdmaThroughHost = new Occurrences();
  final Occurrences usingSocket = new Occurrences();
  final Occurrences usingOtherNetwork = new Occurrences();
  final Occurrences noRdmaDevice = new Occurrences();
  final Occurrences gpuDirectOff = new Occurrences();
  final Occurrences localBootstrap = new Occurrences();
  final Occurrences localSocket = new Occurrences();
  final Occurrences builtForNewerCuda = new Occurrences();

  final Map<String, Integer> rdmaDevicesByHost = new TreeMap<>();
  final Map<String, String> versionByHost = new TreeMap<>();

  /** For each host that never uses GPUDirect RDMA, its first line that receives without it. */
  final Map<String, Occurrences> withoutGpuDirectByHost = new TreeMap<>();

  final Set<String> hostsWithGpuDirect = new HashSet<>();
  boolean gpuDirectUsed;
  boolean tcpOverInfiniBand;
  boolean noVerbsLibrary;
  boolean initialised;
  boolean nvls;
  boolean gpuDirectOffOnRdmaDevice;

  private final Map<LogLine.NcclProcess, Membership> ranks = new HashMap<>();
  private final Set<String> hosts = new HashSet<>();
  private String lastHost = "";
  private int driverCuda;
  private int nodes;
  private int worldSize;
  private boolean launchedOnSeveralNodes;

  List<LineRule> rules() {
    return List.of(
        LineRule.collect(" via direct shared memory", viaShm),
        new LineRule(" via (P2P|SHM|NET)/([\\w/() ]{0,60})", this::channel),
        new LineRule(" nranks (\\d{1,6}) (?:nNodes (\\d{1,6}))?", this::communicator),
        new LineRule(" - Init COMPLETE", (_, _) -> initialised = true),
        new LineRule(
            "NCCL INFO Using network (\\w+)",
            (line, match) -> {
              host(line);
              (match.group(1).equals("Socket") ? usingSocket : usingOtherNetwork)
                  .add(line, match.start());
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
        new LineRule("NVLS multicast support is available", (_, _) -> nvls = true),
        new LineRule(
            "this process group spans across nodes", (_, _) -> launchedOnSeveralNodes = true),
        new LineRule(
            "Bootstrap ?: Using (?:\\[0\\])?(lo|" + LOCAL_INTERFACES + ")?",
            (line, match) -> {
              host(line);
              if (match.group(1) != null && line.text().startsWith(":", match.end())) {
                localBootstrap.add(line, match.start());
              }
            }),
        LineRule.collect(
            "NET/Socket ?: Using .{0,900}\\](?:" + LOCAL_INTERFACES + "):", localSocket),
        new LineRule(
            "NET/Socket ?: Using .{0,900}\\]ib[\\dpso][\\w.]{0,12}:",
            (_, _) -> tcpOverInfiniBand = true),
        LineRule.collect("NET/IB ?: No device found", noRdmaDevice),
        new LineRule("Failed to open libibverbs", (_, _) -> noVerbsLibrary = true),
        new LineRule(
            "GPU Direct RDMA Disabled for HCA",
            (line, match) -> {
              gpuDirectOff.add(line, match.start());
              gpuDirectOffOnRdmaDevice |= line.text().contains("NET/IB");
            }),
        new LineRule(
            "GPU Direct RDMA (?:\\([\\w-]+\\) )?Enabled for", (_, _) -> gpuDirectUsed = true),
        new LineRule("--num_(?:nodes|machines)[= ](?:[2-9]|1\\d)", (line, _) -> launch(line)),
        new LineRule(
            "nnodes(?:=|': | )(?:[2-9]|1\\d)(?=.{0,200}(?:rank|rdzv|master|nproc|dist.init))",
            (line, _) -> launch(line)));
  }

  Optional<Integer> rankOf(LogLine.NcclProcess process) {
    return Optional.ofNullable(ranks.get(process)).map(Membership::rank);
  }

  /** The size of the largest communicator, or 0 if no line gives one. */
  int worldSize() {
    return worldSize;
  }

  Set<Integer> ranksSeen() {
    return ranks.values().stream()
        .filter(member -> member.of() == worldSize)
        .map(Membership::rank)
        .collect(Collectors.toSet());
  }

  /** Whether there is any of NCCL's INFO output. */
  boolean any() {
    return !hosts.isEmpty() || worldSize > 0 || viaP2p.any() || viaShm.any() || usesNetwork();
  }

  /** NCCL's own count of nodes decides. Older releases do not print it. */
  boolean multiNode() {
    return nodes > 0 ? nodes > 1 : usesNetwork() || hosts.size() > 1 || launchedOnSeveralNodes;
  }

  private boolean usesNetwork() {
    return viaSocket.any() || viaRdmaThroughHost.any() || gpuDirectUsed;
  }

  /** Older releases print their version with no prefix, just after the driver's. */
  private void version(LogLine line, MatchResult match) {
    host(line)
        .or(() -> Optional.of(lastHost).filter(host -> !host.isEmpty()))
        .ifPresent(host -> versionByHost.put(host, match.group(1)));
    if (driverCuda > 0 && Integer.parseInt(match.group(2)) > driverCuda) {
      builtForNewerCuda.add(line, match.start());
    }
    lastHost = "";
    driverCuda = 0;
  }

  /** Whether NCCL's own count shows that the job has one node. */
  boolean singleNode() {
    return nodes == 1;
  }

  private void launch(LogLine line) {
    launchedOnSeveralNodes |= !line.text().contains("NCCL INFO");
  }

  private void channel(LogLine line, MatchResult match) {
    String detail = match.group(2);
    if (detail.contains("GDRDMA")) {
      gpuDirectUsed = true;
      host(line).filter(hostsWithGpuDirect::add).ifPresent(withoutGpuDirectByHost::remove);
      return;
    }
    Occurrences transport =
        switch (match.group(1)) {
          case "P2P" -> viaP2p;
          case "SHM" -> viaShm;
          default -> detail.startsWith("Socket") ? viaSocket : viaRdmaThroughHost;
        };
    transport.add(line, match.start());
    // NCCL often sends through host memory by choice, so only receiving counts.
    if (transport == viaRdmaThroughHost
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

  /** The line goes "comm 0x1 rank 3 nranks 8". */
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
