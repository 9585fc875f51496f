package dev.gputopo.demo.controlplane;

import static java.util.stream.Collectors.joining;

import dev.gputopo.agent.process.Programs;
import dev.gputopo.cli.cluster.ClusterException;
import dev.gputopo.core.BadInputException;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** A private temporary directory and the processes that work in it, which are removed together. */
public final class Sandbox implements AutoCloseable {
  private static final String PID_FILE = "gputopo-sandbox.pids";
  private static final Duration TIMEOUT = Duration.ofSeconds(90);

  private final Path directory;
  private final boolean detached;
  private final Map<String, Process> processes = new LinkedHashMap<>();
  private boolean done;
  private volatile boolean interrupted;

  /** With {@code detached}, processes get their own session, out of reach of this terminal. */
  public Sandbox(boolean detached) {
    this.detached = detached;
    try {
      directory = Files.createTempDirectory(temporaryRoot(), "gputopo-");
    } catch (IOException e) {
      throw new ClusterException("cannot make a temporary directory: " + e, e);
    }
    Runtime.getRuntime().addShutdownHook(new Thread(this::interrupt));
  }

  public Path file(String name) {
    return directory.resolve(name);
  }

  public Path directory() {
    return directory;
  }

  public synchronized Path write(String name, String content) {
    checkOpen();
    try {
      return Files.writeString(file(name), content);
    } catch (IOException e) {
      throw new ClusterException("cannot write " + file(name) + ": " + e, e);
    }
  }

  /**
   * Starts a process. The command must name a path in this directory, as {@link #stopKept}
   * recognises the process by that.
   */
  public synchronized Process start(
      String name, Map<String, String> environment, List<String> command) {
    checkOpen();
    Optional<Path> setsid =
        detached ? Programs.onPath("setsid", System.getenv()) : Optional.empty();
    var builder =
        new ProcessBuilder(
                Stream.concat(setsid.map(Path::toString).stream(), command.stream()).toList())
            .redirectInput(new File("/dev/null"))
            .redirectErrorStream(true)
            .redirectOutput(file(name + ".log").toFile());
    builder.environment().putAll(environment);
    try {
      Process process = builder.start();
      processes.put(name, process);
      return process;
    } catch (IOException e) {
      throw new ClusterException("cannot start " + name + ": " + e.getMessage(), e);
    }
  }

  /** Polls until the condition holds, and fails at once if a process dies meanwhile. */
  public void await(String what, BooleanSupplier condition) throws InterruptedException {
    long deadline = System.nanoTime() + TIMEOUT.toNanos();
    String lastError = "";
    while (System.nanoTime() < deadline) {
      checkAlive();
      try {
        if (condition.getAsBoolean()) {
          return;
        }
      } catch (KubernetesClientException e) {
        lastError = ": " + e.getMessage();
      }
      Thread.sleep(100);
    }
    throw new ClusterException(
        "gave up after %d s waiting for %s%s".formatted(TIMEOUT.toSeconds(), what, lastError));
  }

  /** Leaves everything running, for {@link #stopKept}. */
  public synchronized void keep() {
    write(
        PID_FILE,
        processes.values().stream().map(process -> process.pid() + "\n").collect(joining()));
    done = true;
  }

  /**
   * Returns whether a signal is ending this program. It waits briefly, as the child processes get a
   * terminal's Ctrl-C before this program notices it.
   */
  public boolean isInterrupted() throws InterruptedException {
    Thread.sleep(interrupted ? 0 : 300);
    return interrupted;
  }

  @Override
  public synchronized void close() {
    if (!done) {
      done = true;
      end(processes.values().stream().map(Process::toHandle).toList(), directory);
    }
  }

  public static void stopKept(Path given) {
    try {
      Path directory = given.toRealPath();
      // A process ID may have been given to something else since.
      List<ProcessHandle> ours =
          Files.readAllLines(directory.resolve(PID_FILE)).stream()
              .flatMap(pid -> ProcessHandle.of(Long.parseLong(pid)).stream())
              .filter(process -> process.info().commandLine().orElse("").contains(directory + "/"))
              .toList();
      end(ours, directory);
    } catch (IOException | NumberFormatException e) {
      throw new BadInputException(given + " is not the directory of a kept demo", e);
    }
  }

  private void interrupt() {
    interrupted = true;
    close();
  }

  private void checkOpen() {
    if (done) {
      throw new ClusterException("the cluster has been stopped");
    }
  }

  private synchronized void checkAlive() {
    checkOpen();
    processes.forEach(
        (name, process) -> {
          if (!process.isAlive()) {
            throw new ClusterException(
                "%s exited with %d:%n%s"
                    .formatted(name, process.exitValue(), FileTrees.tail(file(name + ".log"))));
          }
        });
  }

  private static void end(List<ProcessHandle> processes, Path directory) {
    // The data is thrown away, and a graceful stop takes the API server up to a minute.
    processes.forEach(ProcessHandle::destroyForcibly);
    CompletableFuture.allOf(
            processes.stream().map(ProcessHandle::onExit).toArray(CompletableFuture<?>[]::new))
        .completeOnTimeout(null, 5, TimeUnit.SECONDS)
        .join();
    try {
      FileTrees.delete(directory);
    } catch (IOException e) {
      throw new ClusterException("cannot remove " + directory + ": " + e, e);
    }
  }

  private static Path temporaryRoot() throws IOException {
    String chosen = System.getenv().getOrDefault("TMPDIR", "");
    return Path.of(chosen.isEmpty() ? System.getProperty("java.io.tmpdir") : chosen).toRealPath();
  }
}
