package dev.gputopo.diagnosis.check.release;

import static java.util.stream.Collectors.joining;

import dev.gputopo.diagnosis.catalogue.Catalogue;
import dev.gputopo.diagnosis.catalogue.CatalogueEntry;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Conditions;
import dev.gputopo.diagnosis.check.Hit;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.read.log.LineKind;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Reports each entry of the catalogue whose {@code report-if} holds. Most are the known bugs of a
 * release.
 */
public final class ReleaseChecks implements Check {
  @Override
  public void run(JobFacts facts, Hits hits) {
    LogFacts logs = facts.logs();
    Map<String, String> versions = logs.scan().environment.versions();
    applying(facts)
        .filter(entry -> hits.all().stream().noneMatch(hit -> hit.isOf(entry)))
        .forEach(
            entry -> add(entry, facts, hits).asGuess(entry.kind() != CatalogueEntry.Kind.PROBLEM));
    logs.lines(LineKind.BUILT_FOR_NEWER_CUDA)
        .filter(_ -> !logs.has(LineKind.INIT_COMPLETE))
        .ifPresent(lines -> hits.add("driver-too-old.nccl").shownBy(lines));
    hits.addIf(
        !versions.isEmpty(),
        "versions",
        versions.entrySet().stream()
            .map(entry -> entry.getKey() + " " + entry.getValue())
            .collect(joining(", ")));
  }

  /**
   * Reports a release that is known to fail on this hardware as the first cause. Returns whether
   * there is one.
   */
  public static boolean reportCause(JobFacts facts, Hits hits) {
    return applying(facts)
        .filter(entry -> entry.kind() == CatalogueEntry.Kind.CAUSE)
        .findFirst()
        .map(entry -> add(entry, facts, hits).asFirstCause())
        .isPresent();
  }

  private static Stream<CatalogueEntry> applying(JobFacts facts) {
    return facts.logs().wereRead()
        ? Catalogue.findings().stream()
            .filter(
                entry ->
                    !entry.all("report-if").isEmpty()
                        && Conditions.hold(entry.all("report-if"), facts))
        : Stream.empty();
  }

  private static Hit add(CatalogueEntry entry, JobFacts facts, Hits hits) {
    return hits.add(entry, facts.logs().scan().environment.versions().getOrDefault("NCCL", ""));
  }
}
