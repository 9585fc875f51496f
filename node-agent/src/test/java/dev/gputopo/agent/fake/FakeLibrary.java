package dev.gputopo.agent.fake;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.Map;

/** The libraries of {@code src/test/c}, each compiled once against its vendor's own header. */
public enum FakeLibrary {
  NVML("libnvidia-ml.so.1", "fake-nvml.c"),
  OLD_NVML("libnvidia-ml.so.1", "fake-nvml.c"),
  CUDA("libcuda.so.1", "fake-cuda.c"),
  HIP("libamdhip64.so", "fake-hip.c"),
  NCCL("libnccl.so.2", "fake-nccl.c"),
  NCCL_OVER_TCP("libnccl.so.2", "fake-nccl-tcp.c");

  private static final Map<FakeLibrary, Path> BUILT = new EnumMap<>(FakeLibrary.class);
  private static final Path ROOT = Path.of(System.getProperty("gputopo.root"));

  public final String file;
  private final String source;

  FakeLibrary(String file, String source) {
    this.file = file;
    this.source = source;
  }

  /** The directory that holds the library. */
  public Path directory() {
    return BUILT.computeIfAbsent(this, FakeLibrary::build);
  }

  static Path buildDirectory(String name) {
    return ROOT.resolve(
        "node-agent/target/fakes/%d/%s".formatted(ProcessHandle.current().pid(), name));
  }

  private Path build() {
    try {
      Path directory = Files.createDirectories(buildDirectory(name()));
      run(
          tool("cc"),
          "-shared",
          "-fPIC",
          this == NCCL ? "-O3" : "-O1",
          "-Wall",
          "-Wextra",
          "-Werror",
          this == OLD_NVML ? "-DOLD_DRIVER" : "-UOLD_DRIVER",
          "-isystem",
          includeDirectory().toString(),
          "-idirafter",
          "node-agent/src/test/c/include",
          "-Wl,-soname," + file,
          "node-agent/src/test/c/" + source,
          "-o",
          directory.resolve(file).toString());
      return directory;
    } catch (IOException | InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  private Path includeDirectory() throws IOException, InterruptedException {
    return switch (this) {
      case NVML, OLD_NVML -> Path.of(tool("nvml.h")).getParent();
      case CUDA -> Path.of(tool("cuda.h")).getParent();
      case NCCL, NCCL_OVER_TCP -> Path.of(tool("nccl.h")).getParent();
      case HIP -> Path.of(tool("hip.h")).getParent().getParent();
    };
  }

  /** The path of a program or a header, from {@code scripts/tool}. */
  public static String tool(String name) throws IOException, InterruptedException {
    return run(ROOT.resolve("scripts/tool").toString(), name).lines().toList().getLast();
  }

  /** Runs a command in the repository, and returns its output. It must succeed. */
  public static String run(String... command) throws IOException, InterruptedException {
    Process process =
        new ProcessBuilder(command).directory(ROOT.toFile()).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
    return output;
  }
}
