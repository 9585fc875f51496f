package dev.gputopo.operator.mutation.plan;

import java.util.List;
import java.util.stream.Stream;

/** A pod that is left alone. */
public record Skipped(Cause cause, String reason, List<String> warnings) implements PlanResult {
  /** Why a pod is left alone. */
  public enum Cause {
    /** The pod is a static pod, or in a system namespace. */
    EXCLUDED,
    OPTED_OUT,
    NO_POLICY,
    /** No policy that selects the pod counts any of its devices as GPUs. */
    NO_GPUS,
    TOO_FEW_GPUS,
    PAST_A_LIMIT
  }

  public Skipped(Cause cause, String reason) {
    this(cause, reason, List.of());
  }

  public Skipped with(Stream<String> more) {
    return new Skipped(cause, reason, Stream.concat(warnings.stream(), more).toList());
  }
}
