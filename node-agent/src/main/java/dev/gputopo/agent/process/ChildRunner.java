package dev.gputopo.agent.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gputopo.core.text.TextFile;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Runs one child process at a time, with a deadline and bounded output, and leaves none behind. */
public final class ChildRunner {
  private static final Duration DRAIN_TIMEOUT = Duration.ofSeconds(2);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(20);

  /** Follows a child while it runs, on the caller's thread. Whatever it throws ends the child. */
  public interface Listener {
    /** Returns whether the line shows progress, which starts the timeout anew. */
    boolean hear(String line) throws InterruptedException;

    /** Returns false to have the child killed. It is called many times a second. */
    boolean wantsMore();
  }

  private interface Wait {
    boolean untilExit(Process process, ByteArrayOutputStream output, Thread reader)
        throws InterruptedException;
  }

  private final Map<String, String> environment;
  private final Duration timeout;
  private @Nullable Process previous;

  public ChildRunner(Map<String, String> environment, Duration timeout) {
    this.environment = Map.copyOf(environment);
    this.timeout = timeout;
  }

  /**
   * Runs the command. The child's standard input stays open until the child or this process ends.
   */
  public ProcessResult run(List<String> command) throws InterruptedException {
    return run(command, (process, _, _) -> process.waitFor(timeout));
  }

  /**
   * Runs the command and passes each line to the listener. The timeout applies to the time without
   * progress. The child is killed once the listener wants no more.
   */
  public ProcessResult follow(List<String> command, Listener listener) throws InterruptedException {
    ProcessResult child =
        run(command, (process, output, reader) -> follow(process, output, reader, listener));
    // A driver can take seconds to tear a killed process down, and the next child would be refused.
    if (previous != null && child.ending() != ProcessResult.Ending.NOT_STARTED) {
      previous.waitFor(timeout);
    }
    return child;
  }

  private boolean follow(
      Process process, ByteArrayOutputStream output, Thread reader, Listener listener)
      throws InterruptedException {
    int heard = 0;
    long lastProgress = System.nanoTime();
    while (listener.wantsMore() && System.nanoTime() - lastProgress < timeout.toNanos()) {
      boolean exited = process.waitFor(POLL_INTERVAL);
      if (exited) {
        reader.join(DRAIN_TIMEOUT);
      }
      String text = output.toString(UTF_8);
      for (int end = text.indexOf('\n', heard); end >= 0; end = text.indexOf('\n', heard)) {
        lastProgress = listener.hear(text.substring(heard, end)) ? System.nanoTime() : lastProgress;
        heard = end + 1;
      }
      if (exited) {
        return true;
      }
    }
    return false;
  }

  private ProcessResult run(List<String> command, Wait wait) throws InterruptedException {
    // A process that is stuck in a driver outlives SIGKILL, and starting another each minute would
    // pile them up.
    if (previous != null && previous.isAlive()) {
      return new ProcessResult(
          ProcessResult.Ending.NOT_STARTED,
          -1,
          "process %d of an earlier try is stuck in the kernel".formatted(previous.pid()));
    }
    var builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().clear();
    builder.environment().putAll(environment);
    try {
      previous = builder.start();
      return awaitEnd(previous, wait);
    } catch (IOException e) {
      return new ProcessResult(
          ProcessResult.Ending.NOT_STARTED, -1, String.valueOf(e.getMessage()));
    }
  }

  private ProcessResult awaitEnd(Process process, Wait wait) throws InterruptedException {
    var output = new ByteArrayOutputStream();
    Thread reader = Thread.ofPlatform().daemon().start(() -> copy(process, output));
    var onOurExit = new Thread(() -> kill(process));
    boolean exited;
    try {
      unlessStopping(() -> Runtime.getRuntime().addShutdownHook(onOurExit));
      exited = wait.untilExit(process, output, reader);
    } finally {
      kill(process);
      process
          .onExit()
          .completeOnTimeout(process, DRAIN_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
          .join();
      unlessStopping(() -> Runtime.getRuntime().removeShutdownHook(onOurExit));
    }
    reader.join(DRAIN_TIMEOUT);
    if (output.size() > TextFile.MAX_BYTES) {
      return new ProcessResult(ProcessResult.Ending.TOO_MUCH_OUTPUT, -1, "");
    }
    return exited
        ? new ProcessResult(
            ProcessResult.Ending.EXITED, process.exitValue(), output.toString(UTF_8))
        : new ProcessResult(ProcessResult.Ending.TIMED_OUT, -1, output.toString(UTF_8));
  }

  private static void unlessStopping(Runnable changeOfHooks) throws InterruptedException {
    try {
      changeOfHooks.run();
    } catch (IllegalStateException e) {
      throw new InterruptedException("this process is stopping");
    }
  }

  private static void copy(Process process, ByteArrayOutputStream output) {
    var buffer = new byte[8192];
    try (InputStream in = process.getInputStream()) {
      for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
        output.write(buffer, 0, count);
        if (output.size() > TextFile.MAX_BYTES) {
          kill(process);
          return;
        }
      }
    } catch (IOException e) {
      kill(process);
    }
  }

  private static void kill(Process process) {
    if (process.isAlive()) {
      List<ProcessHandle> descendants = process.descendants().toList();
      process.toHandle().destroyForcibly();
      descendants.forEach(ProcessHandle::destroyForcibly);
    }
  }
}
