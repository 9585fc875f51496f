package dev.gputopo.agent.probe.child;

import dev.gputopo.core.probe.Verdict;
import java.util.Optional;
import java.util.stream.Stream;

/** The lines that the child writes. The prefix distinguishes them from what a library prints. */
public enum ProbeMessage {
  /** The runtime has started. */
  READY,
  /** The child starts a set-up step. A failure in that step is an error of the probe. */
  PREPARING,
  /**
   * The child starts a step of the test. A failure in that step means that what it tests is broken.
   */
  TESTING,
  /** The text is a measurement's name and value. */
  FIGURE,
  /** The text is a verdict and its reason. This line ends the test. */
  RESULT,
  /** A rank has carried out a command. The text is its answer. */
  DONE,
  /** A call has returned an error, and the child ends, as CUDA would refuse all further work. */
  FAILED;

  private static final String PREFIX = "gputopo-probe ";

  /** One parsed line. */
  public record Line(ProbeMessage kind, String text) {}

  void send(String text) {
    System.out.println("\n" + PREFIX + name() + " " + text);
  }

  static void result(Verdict verdict, String why) {
    RESULT.send(verdict.text() + " " + why);
  }

  public static Optional<Line> parse(String line) {
    return Stream.of(values())
        .filter(kind -> line.startsWith(PREFIX + kind + " "))
        .findAny()
        .map(kind -> new Line(kind, line.substring((PREFIX + kind + " ").length())));
  }
}
