package dev.gputopo.diagnosis.check.settings;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.core.engine.LaunchSummary;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.ContainerFacts;
import dev.gputopo.diagnosis.facts.Environment;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.operator.kube.Quantities;
import dev.gputopo.operator.mutation.pod.SharedMemory;
import java.util.Optional;

/** Judges each container's {@code /dev/shm} against what its command and its settings need. */
public final class ShmChecks implements Check {
  private static final long DEFAULT_BYTES = 64 << 20;

  @Override
  public void run(JobFacts facts, Hits all) {
    for (RankFacts rank : facts.ranks()) {
      for (ContainerFacts container : rank.containers()) {
        if (container.gpus() > 1) {
          run(rank, container, all.about(facts.subject(rank, container)));
        }
      }
    }
  }

  private static void run(RankFacts rank, ContainerFacts container, Hits hits) {
    JsonNode emptyDir = rank.volumeAt(container, SharedMemory.PATH).path("emptyDir");
    hits.addIf(emptyDir.isObject() && emptyDir.path("medium").asText().isEmpty(), "shm-on-disk");
    String limit = emptyDir.path("sizeLimit").asText();
    if (!container.hasDefaultShm()
        && Quantities.bytes(emptyDir.path("sizeLimit"))
            .filter(bytes -> bytes > 0 && bytes <= DEFAULT_BYTES)
            .isEmpty()) {
      return;
    }
    String size = limit.isEmpty() ? "the default 64 MB" : "its sizeLimit of " + Excerpt.line(limit);
    LaunchSummary launch = container.model().launch();
    int workers = Math.min(launch.parallelism().tensor(), container.gpus());
    if (new Environment("", container.variables(), Optional.of(container), rank.topology(), true)
        .p2pOff()
        .isPresent()) {
      hits.add("small-shm", size);
    } else if (launch.recognised() && workers > 1) {
      // Two workers often fit, as the engine's buffers are sparse.
      hits.add("small-shm.engine", workers, size).problemIf(workers > 2);
    } else {
      hits.addIf(
          container.gpus() > 2 && (!launch.recognised() || launch.parallelism().tensor() != 1),
          "small-shm.many-gpus",
          container.gpus(),
          size);
    }
  }
}
