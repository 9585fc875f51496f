package dev.gputopo.agent.source.nvml;

import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.core.capture.facts.Facts;
import dev.gputopo.core.capture.facts.NvmlFacts;
import dev.gputopo.core.capture.facts.NvmlResult;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.LongSupplier;

/**
 * Fills what a failed NVML call left out with the same GPU's last reading, so that a transient
 * error changes no label. What was read now always wins, so a link that dies meanwhile is still
 * seen.
 */
final class LastGoodReadings {
  private static final String ERROR = "error";
  private static final String NO_HANDLE = "noHandle";

  private final Duration retention;
  private final LongSupplier nanoTime;
  private final Map<String, Long> failingSince = new HashMap<>();
  private Facts last = new Facts();
  private Facts lastIdentities = new Facts();

  /** After the retention, what a GPU still does not answer counts as unknown. */
  LastGoodReadings(Duration retention, LongSupplier nanoTime) {
    this.retention = retention;
    this.nanoTime = nanoTime;
  }

  /** Completes both trees in place, and returns a sentence for each call that failed. */
  List<String> complete(Facts facts, Facts identities) {
    if (facts.text("driver").isEmpty()) {
      facts.put("driver", last.text("driver"));
    }
    boolean sameMachine = agree(facts, last, "driver") && agree(facts, last, "count");
    var failedCalls = new ArrayList<String>();
    facts
        .at("gpu")
        .branches()
        .forEach(
            (index, gpu) -> {
              Map<String, Long> failures = failures(gpu);
              failures.forEach(
                  (function, code) ->
                      failedCalls.add(
                          "%s failed on GPU%s (%s)"
                              .formatted(function, index, NvmlResult.describe(code))));
              Facts identity = identities.branch(index);
              if (needsReset(gpu)) {
                identity.put(GpuIdentity.RECOVERY, GpuIdentity.ACTION_RESET);
              }
              Facts before = last.at("gpu").at(index);
              boolean sameGpu =
                  sameMachine
                      && !before.values().isEmpty()
                      && agree(gpu, before, "busId")
                      && agree(identity, lastIdentities.at(index), "uuid");
              if (failures.isEmpty() || !sameGpu) {
                failingSince.remove(index);
              } else {
                fill(index, gpu, identity, before);
                if (identity.is(NO_HANDLE, 1)) {
                  fillPairsWith(index, facts.at("gpu"));
                }
              }
            });
    last = facts;
    lastIdentities = identities;
    return failedCalls;
  }

  private void fill(String index, Facts gpu, Facts identity, Facts before) {
    // A GPU that has no handle in two scans in a row is not handed out, though its labels stay.
    boolean hasNoHandle = gpu.text(ERROR).isPresent();
    boolean unreachable = hasNoHandle && lastIdentities.at(index).is(NO_HANDLE, 1);
    if (failures(before).keySet().containsAll(failures(gpu).keySet())) {
      // The same calls failed in the last reading. A later failure of another call starts a new
      // retention period.
      failingSince.remove(index);
    } else if (isRetained(index)) {
      gpu.take(NvmlFacts.FAILED);
      gpu.remove(ERROR);
      gpu.at("link").branches().values().forEach(link -> link.remove(NvmlFacts.LINKS_UNKNOWN));
      gpu.fillFrom(before);
    }
    // An identity has no time limit: a GPU that needed a reset needs one until NVML says otherwise.
    if (gpu.text(ERROR).isEmpty()) {
      identity.fillFrom(lastIdentities.at(index));
      identity.put(NO_HANDLE, hasNoHandle ? 1 : 0);
      identity.put(GpuIdentity.UNREACHABLE, unreachable ? 1 : 0);
    }
  }

  /** Restores the other GPUs' readings about this GPU, as those queries need its handle too. */
  private void fillPairsWith(String index, Facts gpus) {
    gpus.branches()
        .forEach(
            (other, peer) ->
                peer.branch("peer")
                    .branch(index)
                    .fillFrom(last.at("gpu").at(other).at("peer").at(index)));
  }

  private boolean isRetained(String index) {
    long now = nanoTime.getAsLong();
    return now - failingSince.computeIfAbsent(index, _ -> now) < retention.toNanos();
  }

  /**
   * Returns the error code of each failed function. A lost GPU and a refused permission count as
   * answers, not failures.
   */
  private static Map<String, Long> failures(Facts gpu) {
    var failures = new TreeMap<String, Long>();
    if (gpu.is(ERROR, NvmlResult.GPU_LOST) || gpu.is(ERROR, NvmlResult.RESET_REQUIRED)) {
      return failures;
    }
    gpu.number(ERROR).ifPresent(code -> failures.put("nvmlDeviceGetHandleByIndex_v2", code));
    Facts failed = gpu.at(NvmlFacts.FAILED);
    failed
        .values()
        .keySet()
        .forEach(
            function ->
                failed
                    .number(function)
                    .filter(code -> code != NvmlResult.NO_PERMISSION)
                    .ifPresent(code -> failures.put(function, code)));
    return failures;
  }

  private static boolean needsReset(Facts gpu) {
    return failures(gpu).containsValue((long) NvmlResult.RESET_REQUIRED);
  }

  /** Whether the value is the same in both, or missing in one. */
  private static boolean agree(Facts one, Facts other, String name) {
    return one.text(name).isEmpty()
        || other.text(name).isEmpty()
        || one.text(name).equals(other.text(name));
  }
}
