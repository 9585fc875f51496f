package dev.gputopo.agent.probe;

import dev.gputopo.agent.probe.child.ProbeMessage;
import dev.gputopo.agent.probe.child.RuntimeLibrary;
import dev.gputopo.agent.process.ProcessResult;
import dev.gputopo.core.capture.facts.ImexFacts;
import dev.gputopo.core.probe.Probe;
import dev.gputopo.core.probe.ProbeResult;
import dev.gputopo.core.probe.Verdict;
import java.time.Duration;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Turns one child's output, and the way that it ends, into findings. */
final class ProbeOutputParser {
  private static final String IMEX_ADVICE =
      "; check the channel in /dev/"
          + ImexFacts.CHANNEL_DEVICE
          + ", and the domain with `nvidia-imex-ctl -N`";

  private final Probe probe;
  private final Deque<List<String>> tests;
  private final Map<String, Long> figures = new LinkedHashMap<>();
  private String step = "starting the runtime";
  private boolean testing;
  private boolean ready;
  private Optional<String> failedCall = Optional.empty();

  /** The parser removes each test from {@code tests} when that test ends. */
  ProbeOutputParser(Probe probe, Deque<List<String>> tests) {
    this.probe = probe;
    this.tests = tests;
  }

  boolean runtimeStarted() {
    return ready;
  }

  /** The dynamic loader's reason, if the runtime did not load. */
  Optional<String> loaderError() {
    return failedCall
        .filter(text -> text.startsWith(RuntimeLibrary.NOT_LOADED))
        .map(text -> text.substring(RuntimeLibrary.NOT_LOADED.length()));
  }

  Optional<ProbeResult> accept(String text) {
    return ProbeMessage.parse(text)
        .flatMap(
            line -> {
              String[] words = (line.text() + " ").split(" ", 2);
              switch (line.kind()) {
                case READY -> ready = true;
                case DONE -> {}
                case PREPARING, TESTING -> {
                  step = line.text();
                  testing = line.kind() == ProbeMessage.TESTING;
                }
                case FIGURE -> figures.put(words[0], Long.valueOf(words[1].strip()));
                case FAILED -> failedCall = Optional.of(line.text());
                case RESULT -> {
                  return Optional.of(finish(Verdict.parse(words[0]), words[1].strip()));
                }
              }
              return Optional.empty();
            });
  }

  /** The finding for the test that the child did not finish. */
  ProbeResult unfinished(ProcessResult child, Duration timeout) {
    return finish(
        testing ? Verdict.BROKEN : Verdict.ERROR,
        problem(child, timeout)
            + (testing && probe.has(Probe.Trait.IMEX_CHANNEL) ? IMEX_ADVICE : ""));
  }

  String problem(ProcessResult child, Duration timeout) {
    return failedCall
        .map(call -> step + " failed: " + call)
        .orElseGet(
            () ->
                switch (child.ending()) {
                  case TIMED_OUT -> "%s hung for %d s".formatted(step, timeout.toSeconds());
                  case EXITED -> "%s crashed (exit code %d)".formatted(step, child.exitCode());
                  case NOT_STARTED, TOO_MUCH_OUTPUT ->
                      "the probe's process " + child.problem(timeout);
                });
  }

  private ProbeResult finish(Verdict verdict, String why) {
    var finding =
        new ProbeResult(probe, tests.remove(), verdict, why, new LinkedHashMap<>(figures));
    figures.clear();
    testing = false;
    return finding;
  }
}
