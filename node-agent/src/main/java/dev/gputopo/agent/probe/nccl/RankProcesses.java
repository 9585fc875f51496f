package dev.gputopo.agent.probe.nccl;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gputopo.agent.probe.child.ProbeMessage;
import dev.gputopo.agent.probe.child.RankCommand;
import dev.gputopo.agent.probe.nccl.RankFailure.Kind;
import dev.gputopo.agent.process.JavaChild;
import dev.gputopo.core.probe.NcclLog;
import dev.gputopo.core.text.Excerpt;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * The processes of one candidate, one for each rank. Each has a pipe of its own, as lines that
 * share one get mixed. A rank ends by itself when this process does.
 */
final class RankProcesses {
  private static final Duration POLL = Duration.ofMillis(50);
  private static final int MAX_LINE_BYTES = 8192;
  private static final int MAX_QUEUED_LINES = 1024;
  private static final int MAX_WARNINGS = 256;
  private static final int KILLED_EXIT_CODE = 128 + 9;

  /** A line of a rank, or null once its output has ended. */
  private record Output(int rank, @Nullable String line) {}

  private record Warning(int rank, String text) {}

  private final Timeouts timeouts;
  private final Runnable yieldToWork;
  private final Consumer<String> log;
  private final List<Process> processes = new ArrayList<>();
  private final List<Thread> readers = new ArrayList<>();
  private final BlockingQueue<Output> output = new LinkedBlockingQueue<>(MAX_QUEUED_LINES);
  private final Set<Integer> failedInternally = new HashSet<>();
  private final Set<String> transports = new TreeSet<>();
  private final Deque<Warning> warnings = new ArrayDeque<>();

  /**
   * Creates an empty group. {@link #start} adds each rank.
   *
   * @param yieldToWork called often while waiting; throws to end the probe
   * @param log takes each line that NCCL prints
   */
  RankProcesses(Timeouts timeouts, Runnable yieldToWork, Consumer<String> log) {
    this.timeouts = timeouts;
    this.yieldToWork = yieldToWork;
    this.log = log;
  }

  /** Starts the next rank. */
  void start(List<String> command, Map<String, String> environment) throws RankFailure {
    var builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().clear();
    builder.environment().putAll(JavaChild.environment(environment));
    try {
      int rank = processes.size();
      Process process = builder.start();
      processes.add(process);
      readers.add(Thread.ofPlatform().daemon().start(() -> read(rank, process)));
    } catch (IOException e) {
      throw failure(Kind.INTERNAL, 0, "failed: " + Excerpt.line(String.valueOf(e.getMessage())));
    }
  }

  /**
   * Gives each of these ranks a command, made from its place in the list, and awaits the answers.
   */
  List<String> call(List<Integer> ranks, IntFunction<String> command)
      throws RankFailure, InterruptedException {
    for (int place = 0; place < ranks.size(); place++) {
      send(processes.get(ranks.get(place)), command.apply(place));
    }
    var answers = new HashMap<Integer, String>();
    Duration timeout =
        RankCommand.isPartOfStart(command.apply(0)) ? timeouts.start() : timeouts.step();
    long start = System.nanoTime();
    while (answers.size() < ranks.size()) {
      yieldToWork.run();
      Output next = output.poll(POLL.toMillis(), TimeUnit.MILLISECONDS);
      if (next != null) {
        accept(next).ifPresent(answer -> answers.put(next.rank(), answer));
      }
      if (answers.size() < ranks.size() && System.nanoTime() - start > timeout.toNanos()) {
        throw failure(Kind.HUNG, -1, "hung for %d s".formatted(timeout.toSeconds()));
      }
    }
    return ranks.stream().map(answers::get).toList();
  }

  /** Returns the transports that NCCL has logged, and forgets them and its warnings. */
  String takeTransports() {
    String text = String.join(" and ", transports);
    transports.clear();
    warnings.clear();
    return text;
  }

  /**
   * Builds a failure with NCCL's warnings. The warnings of {@code rank} come last, as the other
   * ranks only see it go away.
   */
  RankFailure failure(Kind kind, int rank, String message) {
    return new RankFailure(
        kind,
        message,
        warnings.stream()
            .sorted(Comparator.comparing(warning -> warning.rank() == rank))
            .map(Warning::text)
            .toList());
  }

  /** Kills every rank. Returns false if a rank is stuck in the kernel and survives the kill. */
  boolean end() throws InterruptedException {
    for (Process process : processes) {
      List<ProcessHandle> descendants = process.descendants().toList();
      process.toHandle().destroyForcibly();
      descendants.forEach(ProcessHandle::destroyForcibly);
    }
    readers.forEach(Thread::interrupt);
    long deadline = System.nanoTime() + timeouts.step().toNanos();
    for (Process process : processes) {
      process.waitFor(Duration.ofNanos(deadline - System.nanoTime()));
    }
    return processes.stream().noneMatch(Process::isAlive);
  }

  private Optional<String> accept(Output next) throws RankFailure, InterruptedException {
    String line = next.line();
    int rank = next.rank();
    if (line == null) {
      Process process = processes.get(rank);
      int code = process.waitFor(timeouts.step()) ? process.exitValue() : -1;
      throw code == KILLED_EXIT_CODE
          ? failure(Kind.KILLED, rank, "was killed")
          : failure(Kind.CRASHED, rank, "crashed (exit code %d)".formatted(code));
    }
    Optional<ProbeMessage.Line> message = ProbeMessage.parse(line);
    if (message.isEmpty()) {
      acceptLog(rank, line);
      return Optional.empty();
    }
    switch (message.get().kind()) {
      case DONE -> {
        return Optional.of(message.get().text());
      }
      case FAILED ->
          throw failure(
              failedInternally.contains(rank) ? Kind.INTERNAL : Kind.CALL_FAILED,
              rank,
              "failed: " + message.get().text());
      case PREPARING -> failedInternally.add(rank);
      default -> {}
    }
    return Optional.empty();
  }

  private void acceptLog(int rank, String line) {
    if (!line.isBlank()) {
      log.accept("rank " + rank + ": " + line);
    }
    NcclLog.transport(line).ifPresent(transports::add);
    NcclLog.warning(line).ifPresent(text -> warnings.add(new Warning(rank, text)));
    if (warnings.size() > MAX_WARNINGS) {
      warnings.remove();
    }
  }

  private static void send(Process process, String command) {
    try {
      process.getOutputStream().write((command + "\n").getBytes(UTF_8));
      process.getOutputStream().flush();
    } catch (IOException e) {
      // The rank has ended, and the end of its output will report that.
    }
  }

  private void read(int rank, Process process) {
    try {
      try (InputStream in = new BufferedInputStream(process.getInputStream())) {
        var line = new ByteArrayOutputStream();
        for (int next = in.read(); next >= 0; next = in.read()) {
          if (next == '\n') {
            output.put(new Output(rank, line.toString(UTF_8)));
            line.reset();
          } else if (line.size() < MAX_LINE_BYTES) {
            line.write(next);
          }
        }
      } catch (IOException e) {
        // The pipe closes when the rank ends.
      }
      output.put(new Output(rank, null));
    } catch (InterruptedException e) {
      // The ranks have been killed, and nobody reads the queue.
    }
  }
}
