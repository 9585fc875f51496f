package dev.gputopo.agent.probe;

import dev.gputopo.agent.probe.child.ProbeMessage;
import dev.gputopo.agent.process.ChildRunner;
import dev.gputopo.agent.process.ProcessResult;
import dev.gputopo.core.probe.Probe;
import dev.gputopo.core.probe.ProbeResult;
import dev.gputopo.core.probe.Verdict;
import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Runs one probe's tests. After a hang or a crash, a new child goes on with the next test. */
final class ProbeRun implements ChildRunner.Listener {
  /** Each hang takes a whole timeout, and may leave a GPU worse off. */
  private static final int MAX_UNFINISHED = 3;

  /** Receives a finding while the child that made it may still be running. */
  interface Receiver {
    void accept(ProbeResult finding) throws InterruptedException;
  }

  private final Probe probe;
  private final Deque<List<String>> tests;
  private final Runnable yieldToWork;
  private final Receiver receiver;
  private ProbeOutputParser parser;
  private int leftAfterThisChild;

  /** {@code yieldToWork} is called often, and throws to end the run. */
  ProbeRun(Probe probe, Deque<List<String>> tests, Runnable yieldToWork, Receiver receiver) {
    this.probe = probe;
    this.tests = tests;
    this.yieldToWork = yieldToWork;
    this.receiver = receiver;
    parser = new ProbeOutputParser(probe, tests);
  }

  void run(ChildRunner runner, Function<List<List<String>>, List<String>> command, Duration timeout)
      throws InterruptedException {
    int unfinished = 0;
    while (!tests.isEmpty() && unfinished < MAX_UNFINISHED) {
      // A PCIe test keeps its link loaded until it is killed.
      List<List<String>> batch =
          probe.has(Probe.Trait.PCIE_LINK) ? List.of(tests.element()) : List.copyOf(tests);
      leftAfterThisChild = tests.size() - batch.size();
      ProcessResult child = runner.follow(command.apply(batch), this);
      if (tests.size() > leftAfterThisChild) {
        receiver.accept(parser.unfinished(child, timeout));
        unfinished++;
      }
      parser = new ProbeOutputParser(probe, tests);
    }
    for (List<String> test : tests) {
      receiver.accept(
          new ProbeResult(
              probe,
              test,
              Verdict.NOT_TESTED,
              MAX_UNFINISHED + " tests before it hung, crashed or failed",
              Map.of()));
    }
  }

  @Override
  public boolean hear(String line) throws InterruptedException {
    Optional<ProbeResult> finding = parser.accept(line);
    if (finding.isPresent()) {
      receiver.accept(finding.get());
    }
    return ProbeMessage.parse(line).isPresent();
  }

  @Override
  public boolean wantsMore() {
    yieldToWork.run();
    return tests.size() > leftAfterThisChild;
  }
}
