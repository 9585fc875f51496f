package dev.gputopo.diagnosis.check.job;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.ContainerStates;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.RankFacts;

/** Judges a pod's status when {@code doctor} examines single pods, and not a whole job. */
public final class ContainerChecks implements Check {
  @Override
  public void run(JobFacts facts, Hits all) {
    if (facts.scope() != JobFacts.Scope.POD) {
      return;
    }
    RankFacts pod = facts.ranks().getFirst();
    Hits hits = all.about(facts.subjects().apply(pod));
    ContainerStates.firstFailure(pod)
        .ifPresentOrElse(
            failure ->
                hits.add(
                        failure.isOutOfMemory() ? "container-failed.memory" : "container-failed",
                        failure.describe(),
                        failure.log())
                    .problemIf(failure.needsAction()),
            () ->
                hits.addIf(
                    pod.phase().equals("Failed"),
                    "container-failed.pod",
                    Excerpt.line(
                        pod.json().at("/status/reason").asText("no reason is given")
                            + " "
                            + pod.json().at("/status/message").asText())));
    ContainerStates.whyPending(pod)
        .filter(_ -> !pod.info().node().isEmpty())
        .ifPresent(why -> hits.add("pending", why));
  }
}
