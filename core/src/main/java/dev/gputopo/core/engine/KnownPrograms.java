package dev.gputopo.core.engine;

import java.util.regex.Pattern;

/** Finds programs other than engines in a command line. A script's comments are removed first. */
final class KnownPrograms {
  private static final Pattern RAY = Pattern.compile("\\bray start\\b");
  private static final Pattern SSHD = Pattern.compile("\\bsshd(?![\\w./])|\\bssh (?:re)?start\\b");
  private static final Pattern TRAINING =
      Pattern.compile(
          "\\b(?:torchrun|deepspeed|accelerate launch|torch\\.distributed\\.(?:run|launch))\\b");

  private KnownPrograms() {}

  static boolean startsRay(String commandLine) {
    return RAY.matcher(commandLine).find();
  }

  static boolean startsTraining(String commandLine) {
    return TRAINING.matcher(commandLine).find();
  }

  /** An MPI worker only runs sshd, and {@code mpirun} starts its ranks through that. */
  static boolean waitsForSsh(String commandLine) {
    return SSHD.matcher(commandLine).find() && !startsTraining(commandLine);
  }
}
