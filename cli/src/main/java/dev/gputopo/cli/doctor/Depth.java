package dev.gputopo.cli.doctor;

import dev.gputopo.cli.ras.RasSampler;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.diagnosis.facts.Traces;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.Function;

/**
 * How far {@code doctor} looks into a pod or a job.
 *
 * @param live whether it asks NCCL's RAS service
 * @param force whether it asks an NCCL that a query can crash
 */
public record Depth(boolean logs, boolean live, boolean force) {
  /**
   * Reads the pods' logs and builds the job's facts. With {@code live} it samples RAS in parallel,
   * as that takes a while.
   */
  JobFacts gather(
      Examination run,
      List<RankFacts> pods,
      List<RankFacts> group,
      Function<LogFacts, JobFacts> facts)
      throws InterruptedException {
    var unanswered = new Hits();
    var traces =
        new FutureTask<>(
            () -> live ? RasSampler.of(run.client, group, force, unanswered) : Traces.NONE);
    Thread.ofVirtual().start(traces);
    JobFacts read = facts.apply(PodLogs.read(run, pods, logs));
    try {
      JobFacts all = read.with(traces.get());
      run.hits.all().addAll(unanswered.all());
      return all;
    } catch (ExecutionException e) {
      throw new IllegalStateException("cannot ask NCCL", e);
    }
  }
}
