package dev.gputopo.agent.probe.nccl;

import dev.gputopo.core.probe.NcclLog;
import dev.gputopo.core.probe.Verdict;
import java.util.List;
import java.util.Optional;

/** A rank did not carry out a command. The message completes a sentence about the step. */
final class RankFailure extends Exception {
  enum Kind {
    CALL_FAILED,
    WRONG_VALUES,
    HUNG,
    CRASHED,
    /**
     * The rank got a SIGKILL that the probe did not send, for example from the kernel's
     * out-of-memory killer.
     */
    KILLED,
    /** The process did not start, or the probe's own code failed in it. */
    INTERNAL
  }

  final Kind kind;

  /** NCCL's warnings for the group so far. The one that explains the failure best is last. */
  final transient List<String> warnings;

  RankFailure(Kind kind, String message, List<String> warnings) {
    super(message);
    this.kind = kind;
    this.warnings = List.copyOf(warnings);
  }

  /** A failure that says nothing about the hardware. */
  record OwnTrouble(Verdict verdict, String why) {}

  /** Returns a sentence about the step, with the warning that explains it best. */
  String describe(String step) {
    return step
        + " "
        + getMessage()
        + (warnings.isEmpty() ? "" : "; NCCL says: " + warnings.getLast());
  }

  Optional<OwnTrouble> ownTrouble(String step) {
    if (kind == Kind.KILLED) {
      return Optional.of(
          new OwnTrouble(
              Verdict.NOT_TESTED,
              "a rank was killed during "
                  + step
                  + ", as happens when the probe runs out of memory"));
    }
    boolean mayLackResources =
        kind != Kind.WRONG_VALUES && warnings.stream().noneMatch(NcclLog::isAboutNvls);
    return warnings.stream()
        .filter(warning -> mayLackResources && NcclLog.isOutOfResources(warning))
        .findFirst()
        .map(
            warning ->
                new OwnTrouble(
                    Verdict.NOT_TESTED,
                    "the probe ran out of memory, /dev/shm or file handles; NCCL says: " + warning))
        .or(
            () ->
                warnings.stream()
                    .filter(NcclLog::isWrongBuild)
                    .findFirst()
                    .map(
                        warning ->
                            new OwnTrouble(
                                Verdict.ERROR,
                                "this build of NCCL cannot run with this driver and GPU; NCCL says:"
                                    + " "
                                    + warning)))
        .or(
            () ->
                Optional.of(new OwnTrouble(Verdict.ERROR, describe(step)))
                    .filter(_ -> kind == Kind.INTERNAL));
  }
}
