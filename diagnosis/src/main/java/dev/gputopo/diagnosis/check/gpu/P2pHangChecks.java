package dev.gputopo.diagnosis.check.gpu;

import dev.gputopo.core.hardware.GpuModel;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.read.log.LineKind;
import java.util.Optional;

/**
 * Finds hangs that unverified PCIe P2P may have caused. They print no error: the log just stops, or
 * a watchdog ends it.
 */
public final class P2pHangChecks implements Check {
  @Override
  public void run(JobFacts facts, Hits hits) {
    LogFacts logs = facts.logs();
    Optional<NodeTopology> node = facts.node().filter(known -> known.links() != null);
    boolean modelHasNoLinks = facts.model().filter(GpuModel::hasNoLinks).isPresent();
    boolean timedOut = logs.saw("timeout");
    boolean explained = hits.explainAFailure();
    if (logs.has(LineKind.VIA_P2P)
        && node.map(P2pHangChecks::onlyUnverifiedPcie).orElse(modelHasNoLinks)) {
      hits.add("p2p-in-use")
          .problemIf(timedOut && !explained)
          .shownBy(logs.lines(LineKind.VIA_P2P).orElseThrow());
      return;
    }
    // A time-out after many collectives says only that some rank was late.
    logs.hang()
        .filter(
            _ ->
                !explained
                    && (!timedOut || logs.scan().watchdog.atFirstCollective())
                    && facts.multiGpu()
                    && !facts.spansNodes()
                    && !logs.has(LineKind.VIA_SHM)
                    && facts.environment().p2pOff().isEmpty()
                    && node.map(P2pHangChecks::mayHang).orElse(modelHasNoLinks))
        .ifPresent(line -> hits.add("p2p-unverified-hang").shownBy(line));
  }

  /** Whether a pair without a link may have P2P that no probe has tried. */
  public static boolean mayHang(NodeTopology node) {
    return !node.inReadyClique()
        && node.unlinkedPairs()
            .map(node.p2p()::get)
            .anyMatch(status -> status == P2pStatus.OK || status == P2pStatus.UNKNOWN);
  }

  private static boolean onlyUnverifiedPcie(NodeTopology node) {
    return !node.inReadyClique()
        && node.paths().pairs().noneMatch(node::linked)
        && node.unlinkedPairs().anyMatch(pair -> node.p2p().get(pair) != P2pStatus.PASS);
  }
}
