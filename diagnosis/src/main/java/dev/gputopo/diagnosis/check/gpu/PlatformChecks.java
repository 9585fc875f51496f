package dev.gputopo.diagnosis.check.gpu;

import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.Vendor;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.check.Input;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.read.log.BandwidthReader;
import dev.gputopo.diagnosis.read.log.LineKind;
import java.util.Set;

/** Judges the ACS lines, the kernel's command line and the measured rates in a report. */
public final class PlatformChecks implements Check {
  /** A P2P rate below this many GB/s is slow. Even four lanes of PCIe 3.0 carry more. */
  private static final double SLOW_PCIE = 2;

  /**
   * A bus bandwidth below this many GB/s is slow for NVLink. One link of the oldest NVLink carries
   * more.
   */
  private static final double SLOW_NVLINK = 15;

  @Override
  public Set<Input> needs() {
    return Set.of(Input.ACS, Input.IOMMU);
  }

  @Override
  public void run(JobFacts facts, Hits hits) {
    LogFacts logs = facts.logs();
    BandwidthReader rates = logs.scan().bandwidth;
    int before = hits.all().size();
    rates
        .slowestWithP2p()
        .filter(rate -> rate.gbytes() < Math.max(SLOW_PCIE, rates.withoutP2p(rate).orElse(0.0) / 2))
        .ifPresent(
            rate ->
                hits.add(
                        "p2p-slow",
                        rate.between(),
                        rate.gbytes(),
                        rates.withoutP2p(rate).map(" (%s without P2P)"::formatted).orElse(""))
                    .shownBy(rate.line()));
    boolean allLinked =
        facts
            .node()
            .filter(node -> node.gpus().size() > 1 && node.unlinkedPairs().findAny().isEmpty())
            .isPresent();
    rates
        .bestAllReduce()
        .filter(
            rate ->
                !facts.spansNodes() && rate.gbytes() < (allLinked ? SLOW_NVLINK : SLOW_PCIE / 2))
        .ifPresent(
            rate ->
                hits.add("slow-all-reduce", rate.gbytes(), allLinked ? "the GPUs' mesh" : "PCIe")
                    .shownBy(rate.line()));
    boolean offersPcieP2p =
        facts
            .node()
            .filter(
                node -> node.unlinkedPairs().anyMatch(pair -> node.p2p().get(pair) == P2pStatus.OK))
            .isPresent();
    boolean atRisk =
        hits.all().size() > before
            || (!allLinked
                && (offersPcieP2p || (logs.failed() && logs.has(LineKind.VIA_P2P)))
                && facts.environment().p2pOff().isEmpty());
    boolean amd =
        facts
            .node()
            .filter(node -> node.vendor() == Vendor.AMD && node.gpus().size() > 1)
            .isPresent();
    logs.lines(LineKind.ACS_ON)
        .ifPresent(
            lines ->
                IsolationChecks.add("acs", atRisk, "the devices below a PCIe bridge", hits)
                    .shownBy(lines));
    logs.lines(LineKind.IOMMU_TRANSLATES)
        .ifPresent(
            lines ->
                IsolationChecks.add("iommu", atRisk || amd, "every device", hits).shownBy(lines));
    logs.lines(LineKind.NO_IOMMU_OPTION)
        .filter(_ -> amd && !logs.has(LineKind.IOMMU_STATE, LineKind.IOMMU_TRANSLATES))
        .ifPresent(lines -> hits.add("iommu-passthrough.command-line").shownBy(lines));
  }
}
