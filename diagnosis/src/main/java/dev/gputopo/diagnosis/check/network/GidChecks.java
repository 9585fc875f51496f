package dev.gputopo.diagnosis.check.network;

import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.read.log.GidTableReader;
import dev.gputopo.diagnosis.read.log.Occurrences;

/** Judges the GID index that NCCL uses against the table of {@code show_gids}. */
public final class GidChecks implements Check {
  @Override
  public void run(JobFacts facts, Hits hits) {
    GidTableReader gids = facts.logs().scan().gids;
    if (gids.routed.isEmpty()) {
      return;
    }
    hits.addIf(
        facts.logs().saw("rdma-gid.empty-entry"), "rdma-gid.known-entry", gids.routed.first());
    String given = facts.environment().get("NCCL_IB_GID_INDEX");
    boolean set = given.matches("\\d{1,3}");
    // Before 2.21, NCCL takes entry 0 unless the variable names another.
    int index = set ? Integer.parseInt(given) : 0;
    Occurrences row = gids.notRouted.get(index);
    if (row != null
        && !gids.routed.contains(index)
        && (set || facts.logs().hasVersion("NCCL", "0", "2.21"))) {
      hits.add("gid-not-routed", index, gids.routed.first()).shownBy(row);
    }
  }
}
