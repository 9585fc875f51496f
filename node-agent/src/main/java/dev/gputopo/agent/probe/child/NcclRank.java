package dev.gputopo.agent.probe.child;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.gputopo.agent.process.JavaChild;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;

/** The process of one rank. It does what its parent asks, one {@link RankCommand} at a time. */
public final class NcclRank {
  private final GpuRuntime runtime;
  private @Nullable Nccl nccl;
  private @Nullable AllReduceCheck check;

  private NcclRank(GpuRuntime runtime) {
    this.runtime = runtime;
  }

  public static List<String> command(RuntimeLibrary runtime) {
    return JavaChild.command(NcclRank.class, runtime.arguments());
  }

  public static void main(String[] args) throws InterruptedException {
    BlockingQueue<String> commands = readCommands();
    try {
      var rank = new NcclRank(RuntimeLibrary.parse(List.of(args).iterator()).load());
      while (true) {
        String[] command = commands.take().split(" ", 2);
        ProbeMessage.DONE.send(rank.run(RankCommand.valueOf(command[0]), command[1]));
      }
    } catch (CallFailedException | UnsatisfiedLinkError e) {
      ProbeMessage.FAILED.send(String.valueOf(e.getMessage()));
    } catch (RuntimeException | OutOfMemoryError e) {
      // This tells the parent that the probe itself failed, which says nothing about the node.
      ProbeMessage.PREPARING.send("the probe itself");
      ProbeMessage.FAILED.send(e.toString());
    }
    Runtime.getRuntime().halt(0);
  }

  /**
   * Queues the commands from standard input. The input closes even when the parent is killed, and
   * the rank then ends, even during a hung call.
   */
  private static BlockingQueue<String> readCommands() {
    var commands = new LinkedBlockingQueue<String>();
    Thread.ofPlatform()
        .daemon()
        .start(
            () -> {
              try {
                new BufferedReader(new InputStreamReader(System.in, UTF_8))
                    .lines()
                    .forEach(commands::add);
              } finally {
                Runtime.getRuntime().halt(1);
              }
            });
    return commands;
  }

  private String run(RankCommand command, String text) {
    String[] words = text.split(" ", -1);
    switch (command) {
      case LOAD -> {
        nccl = RuntimeLibrary.open(() -> new Nccl(text));
        return nccl.version() + " " + nccl.path();
      }
      case OPEN -> {
        runtime.initialise();
        check =
            new AllReduceCheck(runtime, requireNonNull(nccl), words[0], Long.parseLong(words[1]));
      }
      case IGNORE_FILES -> NcclConfigFiles.ignore(requireNonNull(nccl));
      case UNIQUE_ID -> {
        return HexFormat.of().formatHex(requireNonNull(nccl).uniqueId());
      }
      case JOIN ->
          requireNonNull(check)
              .join(
                  Integer.parseInt(words[0]),
                  Integer.parseInt(words[1]),
                  HexFormat.of().parseHex(words[2]));
      case FILL -> requireNonNull(check).fill(Long.parseLong(words[0]), Integer.parseInt(words[1]));
      case ALL_REDUCE -> {
        return String.valueOf(
            requireNonNull(check).time(Long.parseLong(words[0]), Integer.parseInt(words[1])));
      }
      case CHECK -> {
        return String.valueOf(requireNonNull(check).countWrongValues(Long.parseLong(words[0])));
      }
      case LEAVE -> requireNonNull(check).leave();
    }
    return "";
  }
}
