package dev.gputopo.agent.fake;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gputopo.agent.scan.LocalTopologySource;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.agent.source.ProbeStore;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.label.NodeLabel;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A machine to run the command on: a root, a library path and a PATH, all empty until filled. */
public final class FakeHost {
  public final FakeSysfs files;
  public final FakeSysfs sysfs;
  public final Map<String, String> environment = new HashMap<>();

  public FakeHost(Path directory) {
    files = new FakeSysfs(directory);
    sysfs = new FakeSysfs(directory.resolve("root"));
    sysfs.write("proc/devices", "Character devices:\n  1 mem");

    environment.put("LD_LIBRARY_PATH", directory.resolve("no-library").toString());
    environment.put("FAKE_MACHINE", directory.toString());
    environment.put("PATH", directory.resolve("bin").toString());
  }

  public Path root() {
    return sysfs.root();
  }

  public FakeHost library(FakeLibrary build) {
    environment.put("LD_LIBRARY_PATH", build.directory().toString());
    return this;
  }

  public FakeHost nvml(FakeMachine machine) {
    return library(FakeLibrary.NVML).plugIn(machine);
  }

  /** As if the kernel driver were loaded; the library is another matter. */
  public FakeHost plugIn(FakeMachine machine) {
    files.write("nvml", machine.forNvml().strip());
    return this;
  }

  public FakeHost nvidiaSmi(FakeMachine machine) {
    new FakeNvidiaSmi(machine)
        .outputs()
        .forEach((arguments, output) -> files.write("smi/" + arguments, output));
    return nvidiaSmi("IFS=-; exec /bin/cat \"$FAKE_MACHINE/smi/$*\"");
  }

  public FakeHost nvidiaSmi(String script) {
    try {
      Files.setPosixFilePermissions(
          files.write("bin/nvidia-smi", "#!/bin/sh\n" + script),
          PosixFilePermissions.fromString("rwx------"));
      return this;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A command's arguments, with this machine as its root. */
  public String[] arguments(String... args) {
    return Stream.concat(Stream.of(args), Stream.of("--host-root", root().toString()))
        .toArray(String[]::new);
  }

  /** One scan, by a source that has seen no earlier one. */
  public Capture scan() {
    try {
      return machine().scan().capture();
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  public LocalTopologySource machine() {
    return new LocalTopologySource(
        new HostRoot(sysfs.root()),
        Optional.empty(),
        new ProbeStore(sysfs.root().resolve("run/gputopo")),
        environment,
        Duration.ofSeconds(30));
  }

  /**
   * The lines are those of fake-gpu.h. Its devices are numbered backwards, as a runtime's order
   * need not be NVML's.
   */
  public FakeHost runtime(FakeLibrary library, int gpus, String... lines) {
    environment.merge(
        "LD_LIBRARY_PATH", library.directory().toString(), (path, more) -> path + ":" + more);
    files.write("runtime", FakeMachine.forRuntime(gpus, lines));
    return this;
  }

  /**
   * Makes it a node of {@code probe network}, with one GPU. The lines are those of fake-nccl-tcp.c.
   */
  public FakeHost networkNode(String name, String... lines) {
    environment.putAll(
        Map.of(
            "GPUTOPO_PROBE_TOKEN",
            "secret",
            "GPUTOPO_PROBE_NODE",
            name,
            "NCCL_SOCKET_IFNAME",
            "lo"));
    return nvml(FakeMachine.cards(1, "NVIDIA L4"))
        .runtime(FakeLibrary.CUDA, 1)
        .runtime(FakeLibrary.NCCL_OVER_TCP, 1, lines);
  }

  /** For the launcher, which needs the usual programs too. */
  public Map<String, String> launcherEnvironment() {
    var all = new HashMap<>(environment);
    all.put("PATH", environment.get("PATH") + ":" + System.getenv("PATH"));
    return all;
  }

  /** As {@code name=value} words, without the prefix. */
  public static String labels(Capture capture) {
    return labels(
        new ObjectMapper()
            .<JsonNode>valueToTree(Map.of("labels", NodeLabel.of(capture.topology()))));
  }

  /** The same, from the JSON of {@code inspect}. */
  public static String labels(JsonNode report) {
    return report.get("labels").properties().stream()
        .map(label -> label.getKey().replace("gputopo.dev/", "") + "=" + label.getValue().asText())
        .collect(joining(" "));
  }

  public static List<String> warnings(JsonNode report) {
    return report.get("warnings").valueStream().map(JsonNode::asText).toList();
  }

  /** The processes that have called {@code init} or {@code shutdown}. */
  public List<Long> callers(String call) throws IOException {
    Path log = files.root().resolve("calls");
    return Files.exists(log)
        ? Files.readAllLines(log).stream()
            .filter(line -> line.startsWith(call))
            .map(line -> Long.valueOf(line.substring(call.length() + 1)))
            .toList()
        : List.of();
  }

  /** A zombie holds nothing, and only its parent or init can reap it. */
  public static boolean isRunning(long pid) {
    return ProcessHandle.of(pid).flatMap(process -> process.info().command()).isPresent();
  }
}
