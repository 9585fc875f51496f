package dev.gputopo.diagnosis.check.job;

import dev.gputopo.core.hardware.GpuModel;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.diagnosis.catalogue.CatalogueEntry;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.check.gpu.P2pHangChecks;
import dev.gputopo.diagnosis.facts.Environment;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.read.log.LineKind;
import dev.gputopo.diagnosis.read.log.Occurrences;
import dev.gputopo.diagnosis.read.log.SignatureMatches;
import java.util.List;
import java.util.Optional;

/**
 * Reports a failure that no line explains. It lists the usual causes as not checked, each with a
 * command that would test it, and leaves out those that the input rules out. They are not findings,
 * as nothing shows them.
 */
public final class UnexplainedFailure implements Check {
  /** Each overrides a choice that NCCL would make for the machine. */
  private static final List<String> OVERRIDES =
      List.of(
          "NCCL_TOPO_FILE",
          "NCCL_GRAPH_FILE",
          "NCCL_ALGO",
          "NCCL_PROTO",
          "NCCL_NET",
          "NCCL_NET_GDR_LEVEL",
          "NCCL_IB_GID_INDEX",
          "NCCL_BUFFSIZE");

  @Override
  public void run(JobFacts facts, Hits hits) {
    if (hits.explainAFailure()) {
      return;
    }
    LogFacts logs = facts.logs();
    Optional<Occurrences> failure = new CauseOrder(facts).firstSymptom().or(logs::hang);
    failure
        .or(() -> logs.scan().matches.lastException().map(SignatureMatches.Match::lines))
        .map(logs::evidence)
        .ifPresent(
            line ->
                hits.notChecked(
                    failure.isPresent() ? "first-cause" : "exception",
                    line.lineNumber(),
                    line.source()));
    if (failure.isEmpty()) {
      return;
    }
    if (hits.all().stream()
        .noneMatch(
            hit ->
                hit.kind() != CatalogueEntry.Kind.NOT_CHECKED
                    && !hit.isGuess()
                    && hit.finding(facts).needsAction())) {
      hits.add("unexplained-failure").shownBy(failure.get()).withoutSubject();
    }
    boolean hung = logs.hang().isPresent();
    if (hung || logs.saw(SignatureMatches.NCCL_ERROR) || logs.has(LineKind.REMOTE_ERROR)) {
      Environment set = facts.environment();
      settingsAndErrorClass(facts, set, hits);
      network(facts, set, hung, hits);
      if (facts.multiGpu() && (hung || logs.has(LineKind.CUDA_ERROR))) {
        insideTheNode(facts, set, hung, hits);
      }
    }
    hits.notCheckedIf(hung && logs.has(LineKind.INFERENCE_ENGINE), "engine-all-reduce");
    hits.notCheckedIf(hung && logs.has(LineKind.INFERENCE_ENGINE), "cuda-graphs");
    hits.notCheckedIf(hung, "stacks");
  }

  private static void settingsAndErrorClass(JobFacts facts, Environment set, Hits hits) {
    LogFacts logs = facts.logs();
    List<String> overrides = OVERRIDES.stream().filter(set.variables()::containsKey).toList();
    hits.notCheckedIf(
        !overrides.isEmpty(), "overrides", Excerpt.few(overrides), String.join(" -u ", overrides));
    hits.notCheckedIf(set.hasExpandableSegments(), "expandable-segments");
    hits.notCheckedIf(logs.has(LineKind.SYSTEM_ERROR) && facts.multiGpu(), "shm-size");
    hits.notCheckedIf(logs.has(LineKind.CUDA_ERROR), "gpu-memory-and-driver");
    hits.notCheckedIf(
        logs.has(LineKind.CUDA_ERROR)
            && logs.hasVersion("NCCL", "2.24", "99")
            && !set.get("NCCL_CUMEM_HOST_ENABLE").equals("0"),
        "cumem-host");
    hits.notCheckedIf(logs.has(LineKind.INVALID_USAGE, LineKind.GUESSED_GPU), "gpu-of-each-rank");
  }

  private static void network(JobFacts facts, Environment set, boolean hung, Hits hits) {
    LogFacts logs = facts.logs();
    boolean spans = facts.spansNodes();
    String named = set.get("NCCL_SOCKET_IFNAME");
    hits.notCheckedIf(
        (spans || (logs.has(LineKind.SYSTEM_ERROR) && !logs.nccl().any()))
            && !logs.has(LineKind.INIT_COMPLETE),
        named.isEmpty() ? "socket-interface" : "socket-interface.named",
        Excerpt.line(named));
    hits.notCheckedIf(spans && hung && logs.has(LineKind.INFERENCE_ENGINE), "host-address");
    hits.notCheckedIf(spans && !logs.has(LineKind.USING_SOCKET) && set.rdmaOff().isEmpty(), "rdma");
  }

  private static void insideTheNode(JobFacts facts, Environment set, boolean hung, Hits hits) {
    LogFacts logs = facts.logs();
    Optional<NodeTopology> links = facts.node().filter(node -> node.links() != null);
    Optional<Boolean> recentModel = facts.model().map(GpuModel::isHopperOrBlackwell);
    boolean mayUseNvls =
        links
            .map(node -> node.nvswitch() && recentModel.orElse(true))
            .orElse(recentModel.orElse(false));
    hits.notCheckedIf(
        (mayUseNvls || logs.has(LineKind.NVLS_AVAILABLE))
            && !set.get(NcclSetting.NVLS_ENABLE).equals("0"),
        "nvls");
    boolean onlyShm = logs.has(LineKind.VIA_SHM) && !logs.has(LineKind.VIA_P2P);
    hits.notCheckedIf(
        hung
            && links.map(P2pHangChecks::mayHang).orElse(true)
            && !onlyShm
            && set.p2pOff().isEmpty(),
        "p2p-hang");
  }
}
