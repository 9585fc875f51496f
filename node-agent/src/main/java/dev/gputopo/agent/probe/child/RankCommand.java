package dev.gputopo.agent.probe.child;

import static java.util.stream.Collectors.joining;

import java.util.stream.Stream;

/**
 * What the parent asks of a rank, one line each on the rank's standard input. The rank answers with
 * {@link ProbeMessage#DONE} or {@link ProbeMessage#FAILED}.
 */
public enum RankCommand {
  /** Loads NCCL from a file. Answers with its version and path. */
  LOAD,
  /** Takes a bus ID and a size, and allocates the buffers on that GPU. */
  OPEN,
  /** Undoes what NCCL's configuration files have set. */
  IGNORE_FILES,
  /** Answers with a new communicator's ID in hex. */
  UNIQUE_ID,
  /** Takes the number of ranks, this rank's number and the ID. */
  JOIN,
  /** Takes a size and a seed, and writes the input. */
  FILL,
  /** Takes a size and a number of repeats. Answers with the nanoseconds for each. */
  ALL_REDUCE,
  /** Takes a size. Answers with the number of wrong values. */
  CHECK,
  /** Destroys the communicator. */
  LEAVE;

  public String line(Object... arguments) {
    return name() + " " + Stream.of(arguments).map(String::valueOf).collect(joining(" "));
  }

  /** Whether the line is a command that may load the GPU's or NCCL's kernels. */
  public static boolean isPartOfStart(String line) {
    return line.startsWith(OPEN + " ") || line.startsWith(JOIN + " ");
  }
}
