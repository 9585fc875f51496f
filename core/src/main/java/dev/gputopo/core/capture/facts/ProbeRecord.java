package dev.gputopo.core.capture.facts;

import dev.gputopo.core.capture.builder.GpuBuilder;
import dev.gputopo.core.capture.builder.TopologyBuilder;
import dev.gputopo.core.probe.NcclRun;
import dev.gputopo.core.probe.Probe;
import dev.gputopo.core.probe.ProbeResult;
import dev.gputopo.core.probe.ProbeStamp;
import dev.gputopo.core.probe.Verdict;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.core.topology.Imex;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PairTable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The latest finding of each test on one machine, as it is stored and captured.
 *
 * @param stamp the text of the {@link ProbeStamp} that the findings hold for
 * @param answered a digest of the last request that the agent ran the probes for; empty if it never
 *     has
 * @param nccl the last conclusive run of the all-reduce probe
 */
public record ProbeRecord(
    String stamp, String answered, List<ProbeResult> findings, Optional<NcclRun> nccl) {
  public ProbeRecord(String stamp, String answered, List<ProbeResult> findings) {
    this(stamp, answered, findings, Optional.empty());
  }

  public static ProbeRecord read(Facts facts) {
    var findings = new ArrayList<ProbeResult>();
    for (Probe probe : Probe.copies()) {
      facts
          .at(probe.text())
          .branches()
          .forEach(
              (gpus, test) -> {
                var figures = new LinkedHashMap<String, Long>();
                test.at("figure")
                    .values()
                    .keySet()
                    .forEach(
                        name ->
                            test.at("figure")
                                .number(name)
                                .ifPresent(value -> figures.put(name, value)));
                findings.add(
                    new ProbeResult(
                        probe,
                        List.of(gpus.split(",", -1)),
                        Verdict.parse(test.text("result").orElse("")),
                        test.text("why").orElse(""),
                        figures));
              });
    }
    return new ProbeRecord(
        (facts.text("stamp").orElse("") + " " + facts.text("gpuStamps").orElse("")).strip(),
        facts.text("answered").orElse(""),
        findings,
        NcclFacts.read(facts.at(Probe.NCCL.text())));
  }

  public boolean isEmpty() {
    return findings.isEmpty() && nccl.isEmpty();
  }

  /** Returns the record as a file for a capture, without the path of the NCCL library. */
  public TextFile toFile() {
    return toFile(false);
  }

  public TextFile toStoredFile() {
    return toFile(true);
  }

  private TextFile toFile(boolean withPath) {
    var facts = new Facts();
    ProbeStamp digests = ProbeStamp.parse(stamp);
    facts.put("stamp", digests.machine());
    facts.put("gpuStamps", NcclFacts.unlessEmpty(String.join(" ", digests.gpus())));
    facts.put("answered", NcclFacts.unlessEmpty(answered));
    for (ProbeResult finding : findings) {
      Facts test = facts.branch(finding.probe().text()).branch(String.join(",", finding.busIds()));
      test.put("result", finding.verdict().text());
      test.put("why", NcclFacts.unlessEmpty(finding.why()));
      finding.figures().forEach(test.branch("figure")::put);
    }
    nccl.ifPresent(run -> NcclFacts.write(run, withPath, facts.branch(Probe.NCCL.text())));
    return new FactFile(FactFile.Kind.PROBE, facts).toFile();
  }

  /** Adds newer findings. A test that could not run does not replace its earlier finding. */
  public ProbeRecord with(List<ProbeResult> newer) {
    var merged = new ArrayList<>(findings);
    for (ProbeResult finding : newer) {
      boolean ran = finding.verdict() != Verdict.NOT_TESTED && finding.verdict() != Verdict.ERROR;
      if (ran || merged.stream().noneMatch(finding::isOfSameTest)) {
        merged.removeIf(finding::isOfSameTest);
        merged.add(finding);
      }
    }
    return new ProbeRecord(stamp, answered, merged, nccl);
  }

  /** Replaces the stored all-reduce run, unless the new run is inconclusive. */
  public ProbeRecord with(NcclRun run) {
    return run.isConclusive() ? new ProbeRecord(stamp, answered, findings, Optional.of(run)) : this;
  }

  public ProbeRecord withoutNccl() {
    return new ProbeRecord(stamp, answered, findings);
  }

  public ProbeRecord answering(String request) {
    return new ProbeRecord(stamp, request, findings, nccl);
  }

  public void addTo(TopologyBuilder machine) {
    Map<List<Object>, ProbeResult> byTest =
        findings.stream()
            .collect(
                Collectors.toMap(
                    finding -> List.of(finding.probe(), finding.busIds()),
                    finding -> finding,
                    (_, later) -> later));
    BiFunction<Probe, List<GpuBuilder>, ProbeResult> found =
        (probe, gpus) ->
            byTest.getOrDefault(
                List.of(probe, gpus.stream().map(gpu -> String.valueOf(gpu.busId)).toList()),
                new ProbeResult(probe, List.of(), Verdict.NOT_TESTED, "", Map.of()));
    PairTable<P2pStatus> advertised = machine.p2p;
    machine.p2p =
        PairTable.of(
            advertised.size(),
            pair -> {
              List<GpuBuilder> gpus =
                  List.of(machine.gpus.get(pair.low()), machine.gpus.get(pair.high()));
              return p2p(
                  machine,
                  gpus,
                  advertised.get(pair),
                  Stream.of(gpus, gpus.reversed())
                      .map(way -> found.apply(Probe.P2P, way))
                      .toList());
            });
    for (GpuBuilder gpu : machine.gpus) {
      ProbeResult pcie = found.apply(Probe.PCIE, List.of(gpu));
      if (pcie.verdict() == Verdict.SLOW || pcie.verdict() == Verdict.BROKEN) {
        machine.degrade(gpu, "in the probe, " + pcie.why());
      }
    }
    List<ProbeResult> imex =
        machine.gpus.stream().map(gpu -> found.apply(Probe.IMEX, List.of(gpu))).toList();
    if (imex.stream().allMatch(finding -> finding.verdict() == Verdict.VERIFIED)) {
      machine.imex = Imex.VERIFIED;
    }
    broken(imex)
        .ifPresent(
            finding -> {
              machine.imex = Imex.BROKEN;
              machine.warnings.add("IMEX is broken: " + finding.why());
            });
    nccl.ifPresent(run -> NcclFacts.addTo(run, machine));
  }

  /** A pair that the driver refuses stays refused even if data moved, as NCCL trusts the driver. */
  private static P2pStatus p2p(
      TopologyBuilder machine,
      List<GpuBuilder> gpus,
      P2pStatus advertised,
      List<ProbeResult> bothWays) {
    Optional<ProbeResult> broken = broken(bothWays);
    if (broken.isPresent()) {
      String problem =
          "P2P between %s and %s is broken: %s"
              .formatted(gpus.getFirst(), gpus.getLast(), broken.get().why());
      if (machine.links != null
          && machine.links.get(gpus.getFirst().index, gpus.getLast().index) > 0) {
        gpus.forEach(gpu -> machine.degrade(gpu, problem));
      } else {
        machine.warnings.add(problem);
      }
      return P2pStatus.FAIL;
    }
    if (bothWays.stream().anyMatch(finding -> finding.verdict() == Verdict.UNSUPPORTED)) {
      return P2pStatus.NO;
    }
    return advertised != P2pStatus.NO
            && bothWays.stream().allMatch(finding -> finding.verdict() == Verdict.VERIFIED)
        ? P2pStatus.PASS
        : advertised;
  }

  private static Optional<ProbeResult> broken(List<ProbeResult> findings) {
    return findings.stream().filter(finding -> finding.verdict() == Verdict.BROKEN).findFirst();
  }
}
