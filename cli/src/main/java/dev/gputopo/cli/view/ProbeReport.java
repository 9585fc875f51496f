package dev.gputopo.cli.view;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.gputopo.core.probe.PcieRateCheck;
import dev.gputopo.core.probe.Probe;
import dev.gputopo.core.probe.ProbeResult;
import dev.gputopo.core.probe.Verdict;
import dev.gputopo.core.topology.NodeTopology;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One probe's findings, as JSON. Rates are in GB/s. */
public record ProbeReport(
    String probe, String result, List<Test> tests, @Nullable List<List<@Nullable Double>> gbytes) {
  /** One GPU, or one direction between two. */
  @JsonInclude(JsonInclude.Include.NON_EMPTY)
  public record Test(
      List<Integer> gpus,
      String result,
      String reason,
      @Nullable Double gbytes,
      List<Transfer> transfers,
      @Nullable Long generation,
      @Nullable Long maxGeneration,
      @Nullable Long width,
      @Nullable Long maxWidth,
      @Nullable Double share) {}

  /** The rates at one size. */
  public record Transfer(long bytes, @Nullable Double toGpu, @Nullable Double toHost) {}

  public static ProbeReport of(Probe probe, NodeTopology machine, List<ProbeResult> findings) {
    List<Test> tests = findings.stream().map(finding -> test(machine, finding)).toList();
    return new ProbeReport(
        probe.text(),
        findings.stream()
            .map(ProbeResult::verdict)
            .max(Comparator.naturalOrder())
            .orElse(Verdict.UNSUPPORTED)
            .text(),
        tests,
        probe.has(Probe.Trait.PAIRS) ? matrix(machine.gpus().size(), tests) : null);
  }

  private static Test test(NodeTopology machine, ProbeResult finding) {
    List<Transfer> transfers =
        finding.figures().keySet().stream()
            .filter(name -> name.startsWith(ProbeResult.TO_GPU))
            .map(name -> Long.valueOf(name.substring(ProbeResult.TO_GPU.length())))
            .sorted()
            .map(
                size ->
                    new Transfer(
                        size,
                        rate(finding, ProbeResult.TO_GPU + size),
                        rate(finding, ProbeResult.TO_HOST + size)))
            .toList();
    Map<String, Long> figures = finding.figures();
    return new Test(
        finding.indices(machine),
        finding.verdict().text(),
        finding.why(),
        rate(finding, ProbeResult.PEER_RATE),
        transfers,
        figures.get(ProbeResult.GENERATION),
        figures.get(ProbeResult.MAX_GENERATION),
        figures.get(ProbeResult.WIDTH),
        figures.get(ProbeResult.MAX_WIDTH),
        PcieRateCheck.share(finding).map(share -> Math.round(share * 1000) / 1000.0).orElse(null));
  }

  private static List<List<@Nullable Double>> matrix(int size, List<Test> tests) {
    List<List<@Nullable Double>> rows = new ArrayList<>();
    IntStream.range(0, size)
        .forEach(
            _ ->
                rows.add(
                    new ArrayList<@Nullable Double>(
                        Collections.<@Nullable Double>nCopies(size, null))));
    tests.forEach(
        test -> rows.get(test.gpus().getFirst()).set(test.gpus().getLast(), test.gbytes()));
    return rows;
  }

  private static @Nullable Double rate(ProbeResult finding, String name) {
    return finding.figure(name).map(mbps -> mbps / 1000.0).orElse(null);
  }
}
