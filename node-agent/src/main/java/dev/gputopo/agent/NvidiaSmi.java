package dev.gputopo.agent;

import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.text.TextFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;

/** This machine, as nvidia-smi describes it. */
public final class NvidiaSmi implements TopologySource {
  private static final Duration TIMEOUT = Duration.ofSeconds(30);
  private static final Path DRIVER_DEVICE = Path.of("/dev/nvidiactl");

  @Override
  public Capture read() {
    TextFile links = run("nvidia-smi", "topo", "-m");
    try {
      return Capture.of(links.name(), List.of(links, run("nvidia-smi", "topo", "-p2p", "r")));
    } catch (NoGpuRuntimeException e) {
      Capture capture = Capture.of(links.name(), List.of(links));
      return new Capture(
          capture.topology(),
          Stream.concat(capture.warnings().stream(), Stream.of("P2P is unknown: " + e.getMessage()))
              .toList());
    }
  }

  private static TextFile run(String... command) {
    String name = String.join(" ", command);
    Process process;
    try {
      process = new ProcessBuilder(command).redirectErrorStream(true).start();
    } catch (IOException e) {
      throw new NoGpuRuntimeException(
          "cannot run nvidia-smi on this machine; give saved output with --from",
          Files.exists(DRIVER_DEVICE));
    }
    try {
      var reading = new FutureTask<>(() -> TextFile.read(name, process.getInputStream()));
      Thread.ofPlatform().daemon().start(reading);
      TextFile output = reading.get(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
      if (!process.waitFor(TIMEOUT) || process.exitValue() != 0) {
        String said = output.text().strip().lines().findFirst().orElse("no output");
        throw new NoGpuRuntimeException(
            "`" + name + "` failed: " + said, !said.contains("No devices were found"));
      }
      return output;
    } catch (TimeoutException e) {
      throw new NoGpuRuntimeException(
          "`%s` gave no answer in %d s".formatted(name, TIMEOUT.toSeconds()), true);
    } catch (ExecutionException e) {
      throw new NoGpuRuntimeException("cannot read `" + name + "`: " + e.getMessage(), true);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new NoGpuRuntimeException("`" + name + "` was interrupted", true);
    } finally {
      process.destroyForcibly();
    }
  }
}
