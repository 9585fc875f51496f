package dev.gputopo.agent.probe.child;

import dev.gputopo.agent.process.JavaChild;
import dev.gputopo.core.probe.Probe;
import dev.gputopo.core.probe.ProbeResult;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The child process that runs tests, one after another. The parent never loads CUDA or HIP. */
public final class ProbeChild {
  private static final List<Long> SWEEP =
      LongStream.iterate(4 << 10, size -> size <= 256 << 20, size -> size * 4).boxed().toList();

  /** What the tests depend on besides their GPUs. */
  public record Options(boolean sweep, boolean hasImexChannel) {}

  private ProbeChild() {}

  /**
   * Returns the child's command line. Each test is a list of bus IDs. With no tests, the child only
   * starts the runtime.
   */
  public static List<String> command(
      RuntimeLibrary library, Probe probe, Options options, List<List<String>> tests) {
    Stream<String> settings =
        Stream.concat(
            library.arguments().stream(),
            Stream.of(
                probe.name(),
                String.valueOf(options.sweep()),
                String.valueOf(options.hasImexChannel())));
    return JavaChild.command(
        ProbeChild.class,
        Stream.concat(settings, tests.stream().map(gpus -> String.join(",", gpus))).toList());
  }

  public static void main(String[] args) {
    JavaChild.endWithParent();
    Iterator<String> arguments = List.of(args).iterator();
    try {
      GpuRuntime runtime = RuntimeLibrary.parse(arguments).load();
      runtime.initialise();
      ProbeMessage.READY.send("");
      Consumer<List<String>> test =
          test(
              runtime,
              Probe.valueOf(arguments.next()),
              new Options(
                  Boolean.parseBoolean(arguments.next()), Boolean.parseBoolean(arguments.next())));
      arguments.forEachRemaining(gpus -> test.accept(List.of(gpus.split(",", -1))));
    } catch (CallFailedException | UnsatisfiedLinkError e) {
      ProbeMessage.FAILED.send(String.valueOf(e.getMessage()));
    } catch (RuntimeException | OutOfMemoryError e) {
      // This tells the parent that the probe itself failed, which says nothing about the node.
      ProbeMessage.PREPARING.send("the probe itself");
      ProbeMessage.FAILED.send(e.toString());
    }
    JavaChild.halt(0);
  }

  private static Consumer<List<String>> test(GpuRuntime runtime, Probe probe, Options options) {
    List<Long> sizes =
        options.sweep() && probe.has(Probe.Trait.PCIE_LINK)
            ? SWEEP
            : List.of((long) ProbeResult.TRANSFER_BYTES);
    var buffers = new GpuBuffers(runtime, sizes.getLast());
    var peers = new PeerCheck(buffers);
    return switch (probe) {
      case PCIE -> gpus -> new PcieCheck(buffers, sizes).run(gpus.getFirst());
      case P2P -> gpus -> peers.run(gpus.getFirst(), gpus.getLast());
      case IMEX ->
          gpus -> new ImexCheck((Cuda) runtime).run(gpus.getFirst(), options.hasImexChannel());
      case NCCL, NETWORK ->
          throw new IllegalArgumentException("NCCL runs in a process for each rank");
    };
  }
}
