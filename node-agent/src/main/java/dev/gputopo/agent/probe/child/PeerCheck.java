package dev.gputopo.agent.probe.child;

import dev.gputopo.core.probe.ProbeResult;
import dev.gputopo.core.probe.Verdict;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Checks and times P2P from one GPU to another. */
final class PeerCheck {
  private static final int KEY = 0x5bd1_e995;

  private final GpuBuffers buffers;
  private final GpuRuntime runtime;
  private final Map<Integer, Long> kernels = new HashMap<>();

  PeerCheck(GpuBuffers buffers) {
    this.buffers = buffers;
    runtime = buffers.runtime;
  }

  void run(String fromBusId, String toBusId) {
    ProbeMessage.PREPARING.send("opening the GPUs");
    if (!runtime.canAccessPeer(runtime.find(fromBusId), runtime.find(toBusId))) {
      ProbeMessage.result(Verdict.UNSUPPORTED, "the runtime offers no peer access");
      return;
    }
    GpuBuffers.Buffer from = buffers.open(fromBusId);
    GpuBuffers.Buffer to = buffers.open(toBusId);
    // The runtime may have either GPU do the copy, so each gets access to the other's memory.
    List<List<GpuBuffers.Buffer>> ways =
        Stream.of(List.of(from, to), List.of(to, from))
            .filter(way -> runtime.canAccessPeer(way.getFirst().device(), way.getLast().device()))
            .toList();
    ProbeMessage.PREPARING.send("enabling peer access");
    ways.forEach(way -> on(way.getFirst(), () -> runtime.enablePeer(way.getLast().device())));

    Optional<String> wrong =
        copy(from, to)
            .or(
                () ->
                    runtime instanceof Cuda cuda ? loadAndStore(cuda, from, to) : Optional.empty());
    if (wrong.isEmpty()) {
      ProbeMessage.TESTING.send("timed peer copies");
      ProbeMessage.FIGURE.send(
          ProbeResult.PEER_RATE
              + " "
              + GpuBuffers.rate(
                  ProbeResult.TRANSFER_BYTES, () -> send(from, to, ProbeResult.TRANSFER_BYTES)));
    }
    // Over PCIe, a GPU may have only eight peers at once.
    ways.forEach(way -> on(way.getFirst(), () -> runtime.disablePeer(way.getLast().device())));
    ProbeMessage.result(
        wrong.isEmpty() ? Verdict.VERIFIED : Verdict.BROKEN,
        wrong.map(step -> step + " gave wrong data").orElse(""));
  }

  /**
   * Checks a peer copy. Like {@link #loadAndStore}, it returns the step that gave wrong data, if
   * any.
   */
  private Optional<String> copy(GpuBuffers.Buffer from, GpuBuffers.Buffer to) {
    return check("a peer copy", from, to, 0, () -> send(from, to, GpuBuffers.PATTERN_BYTES));
  }

  /**
   * Checks a kernel's access to its peer's memory. NCCL loads and stores from kernels, which takes
   * other paths than the copy engines.
   */
  private Optional<String> loadAndStore(
      Cuda cuda, GpuBuffers.Buffer local, GpuBuffers.Buffer peer) {
    ProbeMessage.PREPARING.send("compiling the kernel");
    runtime.use(local.device());
    long kernel = kernels.computeIfAbsent(local.device(), _ -> cuda.loadKernel());
    return check(
            "a kernel's stores to its peer",
            local,
            peer,
            KEY,
            () ->
                on(
                    local,
                    () ->
                        cuda.xorWords(
                            kernel,
                            peer.address(),
                            local.address(),
                            GpuBuffers.PATTERN_BYTES,
                            KEY)))
        .or(
            () ->
                check(
                    "a kernel's loads from its peer",
                    peer,
                    local,
                    KEY,
                    () ->
                        on(
                            local,
                            () ->
                                cuda.xorWords(
                                    kernel,
                                    local.address(),
                                    peer.address(),
                                    GpuBuffers.PATTERN_BYTES,
                                    KEY))));
  }

  private Optional<String> check(
      String step, GpuBuffers.Buffer source, GpuBuffers.Buffer target, int key, Runnable move) {
    ProbeMessage.PREPARING.send("writing the pattern");
    int[] words = buffers.fill(source);
    ProbeMessage.TESTING.send(step);
    move.run();
    return buffers.holds(target, words, key) ? Optional.empty() : Optional.of(step);
  }

  private void send(GpuBuffers.Buffer from, GpuBuffers.Buffer to, long bytes) {
    on(
        from,
        () -> runtime.copyPeer(to.address(), to.device(), from.address(), from.device(), bytes));
    Stream.of(from, to).forEach(gpu -> on(gpu, runtime::synchronise));
  }

  private void on(GpuBuffers.Buffer gpu, Runnable work) {
    runtime.use(gpu.device());
    work.run();
  }
}
