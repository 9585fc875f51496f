package dev.gputopo.cli.command;

import dev.gputopo.agent.scan.Scan;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.agent.source.NoGpuRuntimeException;
import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.cli.option.FromOption;
import dev.gputopo.cli.option.JobOption;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.hardware.GpuModel;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Vendor;
import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.core.tuning.VisibleDevices;
import dev.gputopo.core.tuning.rule.ShellEnvironment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "env",
    description = {
      "Print this machine's settings as shell commands, for Docker Compose and bare metal. Use them"
          + " with: eval \"$(gputopo env -- COMMAND...)\"",
      "With the engine's command line, the settings are those that the webhook would give it. The"
          + " command is not run. Add $"
          + AllReduceFlag.SCRIPT_VARIABLE
          + " to it when you start it.",
      "NVLINK_MODE may be auto, force_on, force_off or pcie_p2p. Only the GPUs in"
          + " CUDA_VISIBLE_DEVICES are judged."
    },
    footer = {
      "  gputopo env -- vllm serve example/chat --tensor-parallel-size 2",
      "  gputopo env --gpus 2"
    })
public final class EnvCommand implements Callable<Integer> {
  private static final String WAY_OUT =
      "To start without detection, and with P2P off, set NVLINK_MODE=force_off";

  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  CommandContext main;

  @Mixin FromOption from = new FromOption();

  @Mixin JobOption job = new JobOption();

  @Parameters(
      paramLabel = "COMMAND",
      description = "After --, the command line that starts the engine.")
  List<String> command = new ArrayList<>();

  @Override
  public Integer call() throws InterruptedException {
    // Validate --gpus before the machine is read.
    var _ = job.gpus();
    Optional<NodeTopology> node = Optional.empty();
    int used = 0;
    try {
      node = read();
    } catch (NoGpuRuntimeException e) {
      if (e.gpuMayExist() && !usesOneGpu()) {
        throw new NoGpuRuntimeException(e.kind(), e.reason() + ". " + WAY_OUT);
      }
      used = e.gpuMayExist() ? 1 : 0;
    }
    used = node.map(found -> job.gpusOn(found).orElse(found.gpus().size())).orElse(used);
    NodeShape shape = node.map(NodeShape::ofAnyVendor).orElseGet(this::byDeviceFiles);
    ShellEnvironment shell = ShellEnvironment.of(shape, used, command, main.environment);
    main.out.print(shell.script());
    main.err.println("gputopo: " + shell.summary());
    return 0;
  }

  private Optional<NodeTopology> read() throws InterruptedException {
    // A forced mode skips detection, so that it also works where detection fails.
    if (ShellEnvironment.modeFrom(main.environment) != Mode.AUTO && from.path == null) {
      return Optional.empty();
    }
    Scan scan;
    try {
      scan = from.source(main).scan();
    } catch (BadInputException e) {
      throw from.path == null ? new BadInputException(e.getMessage() + ". " + WAY_OUT, e) : e;
    }
    return VisibleDevices.of(scan.capture().topology(), scan.uuids(), main.environment);
  }

  private boolean usesOneGpu() {
    return job.gpus()
        .map(gpus -> gpus == 1)
        .orElseGet(() -> VisibleDevices.namesOne(main.environment));
  }

  /**
   * Recognises AMD, WSL2 and a vGPU from files alone. A forced mode must call no library of the
   * driver, as that may hang.
   */
  private NodeShape byDeviceFiles() {
    Path root = from.machine.root();
    boolean amd =
        Files.exists(root.resolve("dev/kfd")) && !Files.exists(root.resolve("dev/nvidiactl"));
    var traits = EnumSet.noneOf(NodeShape.Trait.class);
    if (Files.exists(root.resolve("dev/dxg"))) {
      traits.add(NodeShape.Trait.WSL2);
    }
    // A hung driver blocks these reads too.
    if (CompletableFuture.supplyAsync(() -> listsVgpu(root))
        .completeOnTimeout(true, 2, TimeUnit.SECONDS)
        .join()) {
      traits.add(NodeShape.Trait.MAY_BE_VGPU);
    }
    return NodeShape.unread(amd ? Vendor.AMD : Vendor.NVIDIA, traits);
  }

  private static boolean listsVgpu(Path root) {
    return Stream.ofNullable(root.resolve("proc/driver/nvidia/gpus").toFile().listFiles())
        .flatMap(Stream::of)
        .flatMap(gpu -> HostRoot.read(gpu.toPath().resolve("information")).orElse("").lines())
        .anyMatch(
            line ->
                line.startsWith("Model:") && GpuModel.isVgpu(line.substring("Model:".length())));
  }
}
