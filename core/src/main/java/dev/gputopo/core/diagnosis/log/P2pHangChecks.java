package dev.gputopo.core.diagnosis.log;

import dev.gputopo.core.diagnosis.Diagnosis;
import dev.gputopo.core.diagnosis.JobContext;
import dev.gputopo.core.diagnosis.VariableChecks;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** PCIe P2P that hangs prints no error: the log just stops, or a watchdog ends it. */
final class P2pHangChecks {
  /** Cards that have no NVLink or XGMI connector. */
  private static final Pattern NO_LINKS =
      Pattern.compile(
          "RTX (?:[45]0[5-9]0|PRO |\\d{4} Ada)|\\b(?:T4|A10G?|A2|A16|L4|L20|L40S?)\\b|Radeon"
              + " (?:RX|AI)");

  private static final String EFFECT =
      "Where ACS, an IOMMU or the driver breaks it, a job hangs at its first collective without an"
          + " error";
  private static final String STEP =
      "If the job hangs, run it with NCCL_P2P_DISABLE=1. If that cures it, turn ACS off, boot with"
          + " iommu=pt, and run `gputopo probe p2p`";

  private P2pHangChecks() {}

  /** {@code explained} says that the log names a cause of the job's failure. */
  static Optional<Diagnosis> of(
      LogScan scan, JobContext job, Map<String, String> variables, boolean explained) {
    Optional<NodeTopology> node = job.node().filter(known -> known.links() != null);
    boolean modelHasNoLinks = scan.model(job).filter(NO_LINKS.asPredicate()).isPresent();
    boolean timedOut = scan.matches.has("timeout");
    if (scan.nccl.viaP2p.any()
        && node.map(P2pHangChecks::onlyUnverifiedPcie).orElse(modelHasNoLinks)) {
      return Optional.of(
          Diagnosis.problemIf(
                  timedOut && !explained,
                  "p2p-in-use",
                  "NCCL uses PCIe P2P that no probe has verified. " + EFFECT,
                  STEP)
              .shownBy(scan.nccl.viaP2p.evidence(scan.nccl)));
    }
    boolean possible =
        job.multiGpu()
            && !job.multiNode()
            && !scan.nccl.viaShm.any()
            && VariableChecks.p2pOff(variables).isEmpty()
            && node.map(P2pHangChecks::mayHang).orElse(modelHasNoLinks);
    // A time-out after many collectives says only that some rank was late.
    if (!possible || explained || (timedOut && !scan.watchdog.atFirstCollective())) {
      return Optional.empty();
    }
    return scan.hang()
        .map(
            line ->
                Diagnosis.note(
                        "p2p-unverified-hang",
                        "the job hangs, and its GPUs may use PCIe P2P that no probe has verified. "
                            + EFFECT,
                        STEP)
                    .shownBy(line.evidence(scan.nccl)));
  }

  /** Whether a pair without a link may have P2P that no probe has tried. */
  static boolean mayHang(NodeTopology node) {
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
