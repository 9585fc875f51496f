package dev.gputopo.diagnosis.check.release;

import static java.util.stream.Collectors.joining;

import dev.gputopo.diagnosis.catalogue.Catalogue;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Conditions;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.read.log.LineKind;
import java.util.Map;

/**
 * Reports each entry of the catalogue whose {@code report-if} holds. Most are the known bugs of a
 * release.
 */
public final class ReleaseChecks implements Check {
  @Override
  public void run(JobFacts facts, Hits hits) {
    LogFacts logs = facts.logs();
    Map<String, String> versions = logs.scan().environment.versions();
    Catalogue.findings().stream()
        .filter(
            entry ->
                logs.wereRead()
                    && !entry.all("report-if").isEmpty()
                    && Conditions.hold(entry.all("report-if"), facts))
        .forEach(entry -> hits.add(entry, versions.getOrDefault("NCCL", "")));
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
}
