package dev.gputopo.agent.source.nvml;

import dev.gputopo.agent.ffi.LoaderError;
import dev.gputopo.agent.process.ChildRunner;
import dev.gputopo.agent.process.ClassArchive;
import dev.gputopo.agent.process.JavaChild;
import dev.gputopo.agent.process.ProcessResult;
import dev.gputopo.agent.source.DriverLibraryLocator;
import dev.gputopo.agent.source.FactSource;
import dev.gputopo.agent.source.FaultCounter;
import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.agent.source.LinkUnderLoad;
import dev.gputopo.agent.source.NoGpuRuntimeException;
import dev.gputopo.core.capture.facts.FactFile;
import dev.gputopo.core.capture.facts.Facts;
import dev.gputopo.core.capture.facts.NvmlResult;
import dev.gputopo.core.text.TextFile;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads NVML in a child process that lives for one scan, so the driver is held open only during the
 * scan.
 */
public final class NvmlSource implements FactSource {
  private static final String LIBRARY = "libnvidia-ml.so.1";
  private static final int KILLED_BY_SIGNAL = 128;

  /** The exit code of a JVM that has caught a fatal signal while core dumps are off. */
  private static final int JVM_ABORTED = 1;

  private final DriverLibraryLocator locations;
  private final ChildRunner runner;
  private final Duration timeout;
  private Facts lastIdentities = new Facts();
  private String lastDriver = "";
  private List<String> failedCalls = List.of();
  private LastGoodReadings lastGood = new LastGoodReadings(Duration.ZERO, System::nanoTime);
  private final LinkUnderLoad underLoad = new LinkUnderLoad("generation", "width", "maxWidth");
  private List<String> workingLibrary = List.of();
  private Optional<ClassArchive> archive = Optional.empty();
  private @Nullable ProcessResult lastSteadyRun;
  private List<TextFile> lastFiles = List.of();
  private boolean asksForUsage;
  private boolean asksForCounters;
  private String counters = "";

  public NvmlSource(
      DriverLibraryLocator locations, Map<String, String> environment, Duration timeout) {

    this.locations = locations;
    this.runner = JavaChild.runner(environment, timeout);
    this.timeout = timeout;
  }

  @Override
  public String name() {
    return "nvml";
  }

  /** An upgrade can leave a stale library in front of the right one, so each candidate is tried. */
  @Override
  public List<TextFile> read(List<String> busIds, Consumer<String> problems)
      throws InterruptedException {
    failedCalls = List.of();
    counters = "";
    var failure = NoGpuRuntimeException.missing(LIBRARY + " was not found");
    // The search takes hundreds of system calls, so the library that worked last time goes first.
    Iterator<String> libraries =
        Stream.<Supplier<List<String>>>of(() -> workingLibrary, () -> locations.candidates(LIBRARY))
            .flatMap(found -> found.get().stream())
            .distinct()
            .iterator();
    while (libraries.hasNext()) {
      String library = libraries.next();
      ProcessResult child = takeCounters(run(library));
      if (child.exitCode() == NvmlChild.NO_LIBRARY) {
        failure = loadFailure(library, NvmlChild.loaderError(child.output())).orElse(failure);
        continue;
      }
      if (child.equals(lastSteadyRun)) {
        return lastFiles;
      }
      FactFile answer = answer(child);
      Optional<Long> error = answer.facts().number("error");
      if (error.isEmpty()) {
        checkForGpus(answer.facts());
        workingLibrary = List.of(library);
        accept(answer.facts());
        lastFiles = List.of(answer.toFile());
        // While a call fails, the same output can mean something else as time passes.
        lastSteadyRun = failedCalls.isEmpty() ? child : null;
        return lastFiles;
      }
      failure =
          new NoGpuRuntimeException(
              error.get() == NvmlResult.DRIVER_NOT_LOADED
                  ? NoGpuRuntimeException.Kind.DRIVER_NOT_LOADED
                  : NoGpuRuntimeException.Kind.FAILED,
              "NVML does not start (" + NvmlResult.describe(error.get()) + ")");
    }
    throw failure;
  }

  /**
   * Runs the child, and runs it again without the class archive if it aborts. A JVM aborts when it
   * cannot write its archive, as on a full disk, and that is not a fault of NVML.
   */
  private ProcessResult run(String library) throws InterruptedException {
    List<String> options = archive.map(ClassArchive::jvmOptions).orElse(List.of());
    ProcessResult child =
        runner.run(NvmlChild.command(options, library, asksForUsage, asksForCounters));
    if (options.isEmpty() || child.exitCode() != JVM_ABORTED) {
      return child;
    }
    ProcessResult withoutArchive =
        runner.run(NvmlChild.command(List.of(), library, asksForUsage, asksForCounters));
    if (withoutArchive.exitCode() != JVM_ABORTED) {
      archive = Optional.empty();
    }
    return withoutArchive;
  }

  /**
   * Removes the counters from the output, so that an unchanged machine still gives the same output.
   */
  private ProcessResult takeCounters(ProcessResult child) {
    int start = child.output().lastIndexOf(NvmlChild.COUNTERS);
    if (start < 0 || !child.succeeded()) {
      return child;
    }
    counters = child.output().substring(start);
    return new ProcessResult(child.ending(), child.exitCode(), child.output().substring(0, start));
  }

  /**
   * Returns the failure for a library that did not load, or empty if the loader's own search found
   * no file.
   */
  private static Optional<NoGpuRuntimeException> loadFailure(String library, String reason) {
    String message = "cannot load " + library + ": " + reason;
    if (!library.equals(LIBRARY)) {
      return Optional.of(failed(message));
    }
    // Container images hold stale stubs of the library, also where there is no GPU.
    return LoaderError.isNotFound(library, reason)
        ? Optional.empty()
        : Optional.of(NoGpuRuntimeException.missing(message));
  }

  private void accept(Facts facts) {
    lastIdentities = facts.take(NvmlChild.IDENTITIES);
    failedCalls = lastGood.complete(facts, lastIdentities);
    lastDriver = facts.text("driver").orElse("");
    for (Facts gpu : facts.at("gpu").branches().values()) {
      gpu.text("busId").ifPresent(busId -> underLoad.restore(busId, gpu.at("pcie")));
    }
  }

  public void useClassArchive() {
    archive = ClassArchive.create(NvmlChild.class);
  }

  public void keepLastGoodReadings(Duration retention, LongSupplier nanoTime) {
    lastGood = new LastGoodReadings(retention, nanoTime);
  }

  /** A sentence for each call that failed in the last read. */
  public List<String> failedCalls() {
    return failedCalls;
  }

  public void askForUsage(boolean asks) {
    asksForUsage = asks;
  }

  public void askForCounters(boolean asks) {
    asksForCounters = asks;
  }

  /** The counters of the last read, if it was asked for them. */
  public List<FaultCounter> counters() {
    return CounterQueries.parse(counters);
  }

  public String driver() {
    return lastDriver;
  }

  /** Returns the GPUs' identities from the last successful read. */
  public List<GpuIdentity> identities(int count) {
    return GpuIdentity.read(lastIdentities, count);
  }

  private FactFile answer(ProcessResult child) {
    String call = NvmlChild.lastCall(child.output());
    if (child.ending() == ProcessResult.Ending.TIMED_OUT) {
      throw failed("NVML " + child.problem(timeout) + ": it hung in " + call);
    }
    if (child.exitCode() > KILLED_BY_SIGNAL || child.exitCode() == JVM_ABORTED) {
      throw failed("NVML crashed in %s (exit code %d)".formatted(call, child.exitCode()));
    }
    List<FactFile> found = child.succeeded() ? FactFile.findAll(child.output()) : List.of();
    if (found.isEmpty()) {
      throw failed(
          child.ending() == ProcessResult.Ending.EXITED
              ? "NVML ended its process in %s (exit code %d)".formatted(call, child.exitCode())
              : "NVML's process " + child.problem(timeout));
    }
    return found.getLast();
  }

  private static void checkForGpus(Facts facts) {
    if (facts.is("count", 0)) {
      throw facts.number("forbidden").isPresent()
          ? failed("NVML counts GPUs, but this process may open none of them")
          : new NoGpuRuntimeException(NoGpuRuntimeException.Kind.NO_GPU, "NVML counts no GPU");
    }
  }

  private static NoGpuRuntimeException failed(String message) {
    return new NoGpuRuntimeException(NoGpuRuntimeException.Kind.FAILED, message);
  }
}
