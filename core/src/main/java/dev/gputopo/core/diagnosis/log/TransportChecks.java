package dev.gputopo.core.diagnosis.log;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.diagnosis.Diagnosis;
import dev.gputopo.core.diagnosis.JobContext;
import dev.gputopo.core.diagnosis.LinkSummary;
import dev.gputopo.core.diagnosis.VariableChecks;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PciePath;
import dev.gputopo.core.tuning.Variables;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Judges the transports that NCCL chose against what the machine has. */
final class TransportChecks {
  private final LogScan scan;
  private final NcclInfoFacts nccl;
  private final JobContext job;
  private final Map<String, String> variables;
  private final List<Diagnosis> found = new ArrayList<>();

  private TransportChecks(LogScan scan, JobContext job, Map<String, String> variables) {
    this.scan = scan;
    this.job = job;
    this.variables = variables;
    nccl = scan.nccl;
  }

  static List<Diagnosis> of(LogScan scan, JobContext job, Map<String, String> variables) {
    var checks = new TransportChecks(scan, job, variables);
    if (job.multiNode()) {
      checks.bootstrap();
      checks.tcp();
      checks.unevenHosts();
    }
    checks.gpuDirect();
    job.node().ifPresent(checks::sharedMemory);
    return checks.found;
  }

  private void bootstrap() {
    // The TCP transport uses every interface that it lists, so one local bridge is enough.
    Occurrences lines =
        nccl.localBootstrap.any() || !nccl.usingSocket.any()
            ? nccl.localBootstrap
            : nccl.localSocket;
    if (lines.any() && !nccl.initialised) {
      add(
          Diagnosis.problem(
              "local-interface",
              "NCCL listens on an interface that other nodes cannot reach, and the job spans nodes",
              "Set NCCL_SOCKET_IFNAME to the interface that has the pod's or the node's address,"
                  + " such as eth0"),
          lines);
    }
  }

  private void tcp() {
    Occurrences lines = nccl.viaSocket.any() ? nccl.viaSocket : nccl.usingSocket;
    if (!lines.any()) {
      return;
    }
    if (nccl.usingOtherNetwork.any() && nccl.usingSocket.any()) {
      add(
          Diagnosis.problem(
              "mixed-networks",
              "these ranks use TCP while others use RDMA, and NCCL cannot connect the two",
              "Give every rank the RDMA devices and the same NCCL variables"),
          nccl.usingSocket);
      return;
    }
    boolean turnedOff =
        "1".equals(variables.get("NCCL_IB_DISABLE"))
            || "socket".equalsIgnoreCase(variables.get("NCCL_NET"));
    boolean hasRdma =
        !nccl.rdmaDevicesByHost.isEmpty()
            || nccl.tcpOverInfiniBand
            || job.node()
                .filter(node -> !node.nics().stream().allMatch(Nic::knownToBeDown))
                .isPresent();
    String why =
        turnedOff
            ? ", as a variable turns RDMA off"
            : nccl.noVerbsLibrary
                ? ", as the image has no libibverbs"
                : nccl.noRdmaDevice.any() ? ", as NCCL found no RDMA device" : "";
    add(
        Diagnosis.problemIf(
            hasRdma,
            "tcp-fallback",
            "ranks on different nodes talk over TCP"
                + why
                + ". That is many times slower than RDMA",
            turnedOff
                ? "If the nodes have InfiniBand or RoCE, remove NCCL_IB_DISABLE and NCCL_NET"
                : "If the nodes have InfiniBand, RoCE or EFA, request the devices for the pod and"
                    + " install rdma-core in the image; `ibv_devinfo` in the pod must list them"),
        lines);
  }

  private void unevenHosts() {
    if (Set.copyOf(nccl.rdmaDevicesByHost.values()).size() > 1) {
      found.add(
          Diagnosis.problem(
              "rdma-uneven",
              "the hosts have different numbers of RDMA devices: "
                  + byValue(nccl.rdmaDevicesByHost),
              "Give every rank the same devices, or name the ones that all have in NCCL_IB_HCA"));
    }
    if (!nccl.hostsWithGpuDirect.isEmpty() && !nccl.withoutGpuDirectByHost.isEmpty()) {
      add(
          Diagnosis.problem(
              "gpudirect-uneven",
              "GPUDirect RDMA is off on %s and in use on the other hosts, which wait for the slowest"
                  .formatted(Excerpt.few(List.copyOf(nccl.withoutGpuDirectByHost.keySet()))),
              "Load nvidia_peermem there, and compare its driver and `nvidia-smi topo -m` with"
                  + " another host's"),
          nccl.withoutGpuDirectByHost.values().iterator().next());
    }
    if (Set.copyOf(nccl.versionByHost.values()).size() > 1) {
      found.add(
          Diagnosis.problem(
              "nccl-version-mismatch",
              "the hosts run different versions of NCCL: " + byValue(nccl.versionByHost),
              "Run one image on every rank"));
    }
  }

  /** Such as "2 on a, b; 1 on c". */
  private static String byValue(Map<String, ?> byHost) {
    var hosts = new TreeMap<String, List<String>>();
    byHost.forEach(
        (host, value) -> hosts.computeIfAbsent(value.toString(), _ -> new ArrayList<>()).add(host));
    return hosts.entrySet().stream()
        .limit(8)
        .map(entry -> entry.getKey() + " on " + Excerpt.few(entry.getValue()))
        .collect(joining("; "));
  }

  private void gpuDirect() {
    Occurrences lines = nccl.gpuDirectOff.any() ? nccl.gpuDirectOff : nccl.viaRdmaThroughHost;
    boolean unsupported =
        scan.model(job).filter(model -> model.matches(".*(?:GeForce|GB10\\b).*")).isPresent();
    // NCCL also prints "Disabled" for a TCP interface, so only RDMA in use counts.
    boolean usesRdma =
        nccl.viaRdmaThroughHost.any()
            || nccl.gpuDirectOffOnRdmaDevice
            || !nccl.rdmaDevicesByHost.isEmpty()
            || nccl.usingOtherNetwork.any();
    // A log that ends before NCCL's channels does not show whether the job spans nodes.
    boolean maySpanNodes =
        nccl.gpuDirectOff.any()
            && !nccl.singleNode()
            && !nccl.viaP2p.any()
            && !nccl.viaShm.any()
            && !nccl.initialised;
    if (!lines.any()
        || nccl.gpuDirectUsed
        || unsupported
        || !(job.multiNode() || maySpanNodes)
        || !usesRdma) {
      return;
    }
    add(
        Diagnosis.problemIf(
            nccl.gpuDirectOff.any() && job.multiNode(),
            "gpudirect-off",
            "GPUDirect RDMA is off, so traffic between nodes is copied through host memory",
            gpuDirectStep()),
        lines);
  }

  private String gpuDirectStep() {
    if (variables.getOrDefault("NCCL_NET_GDR_LEVEL", "").matches("0|LOC")) {
      return "Remove NCCL_NET_GDR_LEVEL, which turns it off";
    }
    if (!scan.platform.peerMemoryLoaded) {
      return "Load nvidia_peermem on the nodes, or use the open kernel driver, which has DMA-BUF."
          + " Each GPU also needs a NIC on its own PCIe switch";
    }
    return scan.environment.version("NCCL").filter(version -> version.isBefore("2.23")).isPresent()
        ? "Upgrade NCCL to 2.23 or later: nvidia_peermem is loaded, but older releases do not"
            + " recognise it under recent drivers"
        : "nvidia_peermem is loaded, so see that the container can read /sys/module, and that each"
            + " GPU has a NIC on its own PCIe switch (`nvidia-smi topo -m`)";
  }

  private void sharedMemory(NodeTopology node) {
    if (!nccl.viaShm.any() || nccl.viaP2p.any() || VariableChecks.p2pOff(variables).isPresent()) {
      return;
    }
    if (node.gpus().size() > 1 && node.unlinkedPairs().findAny().isEmpty()) {
      add(
          Diagnosis.problem(
              "nvlink-unused",
              "the ranks exchange data through shared memory, although %s joins all the GPUs"
                  .formatted(LinkSummary.linkName(node)),
              "Run the node's ranks in one container that sees all their GPUs, and read `nvidia-smi"
                  + " topo -p2p r` in it"),
          nccl.viaShm);
    } else if (node.unlinkedPairs()
            .map(node.p2p()::get)
            .anyMatch(status -> status == P2pStatus.OK || status == P2pStatus.PASS)
        && !variables.getOrDefault(Variables.P2P_LEVEL, "").matches("NVL|NVB|XGMI|SYS")) {
      String level =
          node.unlinkedPairs().anyMatch(pair -> node.paths().get(pair) == PciePath.SYS)
              ? "SYS"
              : "PHB";
      add(
          Diagnosis.note(
              "shm-instead-of-p2p",
              "the ranks exchange data through shared memory although the driver advertises P2P,"
                  + " because NCCL's level does not reach across the CPU",
              "Run `gputopo probe nccl`, which measures both. To use P2P without a probe, set"
                  + " p2pLevel: %s beside pcieP2P: Reported in the policy, or NCCL_P2P_LEVEL=%s"
                      .formatted(level, level)),
          nccl.viaShm);
    }
  }

  private void add(Diagnosis finding, Occurrences lines) {
    found.add(finding.shownBy(lines.evidence(nccl)));
  }
}
