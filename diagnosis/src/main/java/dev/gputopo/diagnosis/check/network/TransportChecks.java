package dev.gputopo.diagnosis.check.network;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.hardware.GpuModel;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PciePath;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.check.Input;
import dev.gputopo.diagnosis.check.Tally;
import dev.gputopo.diagnosis.facts.Environment;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.read.log.LineKind;
import dev.gputopo.diagnosis.read.log.NcclInfoReader;
import dev.gputopo.diagnosis.read.log.Occurrences;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Judges the transports that NCCL chose against what the machine has. */
public final class TransportChecks implements Check {
  @Override
  public Set<Input> needs() {
    return Set.of(Input.NCCL_LOG);
  }

  @Override
  public void run(JobFacts facts, Hits hits) {
    if (!facts.logs().wereRead()) {
      return;
    }
    if (facts.spansNodes()) {
      bootstrap(facts.logs(), hits);
      tcp(facts, hits);
      unevenHosts(facts.logs().nccl(), hits);
    }
    gpuDirect(facts, hits);
    facts.node().ifPresent(node -> sharedMemory(facts, node, hits));
  }

  private static void bootstrap(LogFacts logs, Hits hits) {
    // The TCP transport uses every interface that it lists, so one local bridge is enough.
    logs.lines(LineKind.LOCAL_BOOTSTRAP)
        .or(() -> logs.lines(LineKind.LOCAL_SOCKET).filter(_ -> logs.has(LineKind.USING_SOCKET)))
        .filter(_ -> !logs.has(LineKind.INIT_COMPLETE))
        .ifPresent(lines -> hits.add("local-interface.log").shownBy(lines));
  }

  private static void tcp(JobFacts facts, Hits hits) {
    LogFacts logs = facts.logs();
    boolean hasRdma =
        !logs.nccl().rdmaDevicesByHost.isEmpty()
            || logs.has(LineKind.TCP_OVER_INFINIBAND)
            || facts
                .node()
                .filter(node -> !node.nics().stream().allMatch(Nic::knownToBeDown))
                .isPresent();
    logs.lines(LineKind.USING_SOCKET)
        .filter(_ -> logs.has(LineKind.USING_OTHER_NETWORK))
        .ifPresentOrElse(
            lines -> hits.add("mixed-networks").shownBy(lines),
            () ->
                logs.lines(LineKind.VIA_SOCKET, LineKind.USING_SOCKET)
                    .ifPresent(
                        lines -> hits.add("tcp-fallback").problemIf(hasRdma).shownBy(lines)));
  }

  private static void unevenHosts(NcclInfoReader nccl, Hits hits) {
    differing(nccl.rdmaDevicesByHost).ifPresent(hosts -> hits.add("rdma-uneven.hosts", hosts));
    if (!nccl.hostsWithGpuDirect.isEmpty() && !nccl.withoutGpuDirectByHost.isEmpty()) {
      hits.add("gpudirect-uneven", Excerpt.few(List.copyOf(nccl.withoutGpuDirectByHost.keySet())))
          .shownBy(nccl.withoutGpuDirectByHost.values().iterator().next());
    }
    differing(nccl.versionByHost)
        .ifPresent(hosts -> hits.add("nccl-version-mismatch.hosts", hosts));
  }

  /** Returns text such as "2 on a, b; 1 on c", or empty if all hosts are alike. */
  private static Optional<String> differing(Map<String, ?> byHost) {
    return Optional.of(Tally.of(byHost.keySet(), host -> String.valueOf(byHost.get(host))))
        .filter(tally -> !tally.agrees())
        .map(
            tally ->
                tally.members().entrySet().stream()
                    .limit(8)
                    .map(entry -> entry.getKey() + " on " + Excerpt.few(entry.getValue()))
                    .collect(joining("; ")));
  }

  private static void gpuDirect(JobFacts facts, Hits hits) {
    LogFacts logs = facts.logs();
    boolean saysOff = logs.has(LineKind.GPUDIRECT_OFF);
    boolean unsupported =
        facts
            .model()
            .filter(model -> GpuModel.isGeForce(model) || GpuModel.isIntegrated(model))
            .isPresent();
    // NCCL also prints "Disabled" for a TCP interface, so only RDMA in use counts.
    boolean usesRdma =
        logs.has(
                LineKind.VIA_RDMA_THROUGH_HOST,
                LineKind.GPUDIRECT_OFF_ON_RDMA_DEVICE,
                LineKind.USING_OTHER_NETWORK)
            || !logs.nccl().rdmaDevicesByHost.isEmpty();
    // A log that ends before NCCL's channels does not show whether the job spans nodes.
    boolean maySpanNodes =
        facts.spansNodes()
            || (saysOff
                && logs.nccl().nodes() == 0
                && !logs.has(LineKind.VIA_P2P, LineKind.VIA_SHM, LineKind.INIT_COMPLETE));
    logs.lines(LineKind.GPUDIRECT_OFF, LineKind.VIA_RDMA_THROUGH_HOST)
        .filter(_ -> usesRdma && maySpanNodes && !unsupported && !logs.has(LineKind.GPUDIRECT_USED))
        .ifPresent(
            lines ->
                hits.add("gpudirect-off").problemIf(saysOff && facts.spansNodes()).shownBy(lines));
  }

  private static void sharedMemory(JobFacts facts, NodeTopology node, Hits hits) {
    Occurrences lines = facts.logs().lines(LineKind.VIA_SHM).orElse(null);
    Environment set = facts.environment();
    if (lines == null || facts.logs().has(LineKind.VIA_P2P) || set.p2pOff().isPresent()) {
      return;
    }
    if (node.gpus().size() > 1 && node.unlinkedPairs().findAny().isEmpty()) {
      hits.add("nvlink-unused", LinkSummary.linkName(node)).shownBy(lines);
    } else if (node.unlinkedPairs()
            .map(node.p2p()::get)
            .anyMatch(status -> status == P2pStatus.OK || status == P2pStatus.PASS)
        && !set.get(Variables.P2P_LEVEL).matches("NVL|NVB|XGMI|SYS")) {
      hits.add(
              "shm-instead-of-p2p",
              node.unlinkedPairs().anyMatch(pair -> node.paths().get(pair) == PciePath.SYS)
                  ? "SYS"
                  : "PHB")
          .shownBy(lines);
    }
  }
}
