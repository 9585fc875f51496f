package dev.gputopo.core.engine;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * How a command spreads its work over GPUs and nodes.
 *
 * @param tensor the tensor-parallel size; 0 where the command does not show it
 * @param gpus an upper bound on the GPUs of all its parallel sizes; 0 where one is not known
 * @param nodes 1 unless its options name several nodes, and 0 where their number is not known
 * @param drivesRay whether its options hand its workers to Ray
 */
public record Parallelism(int tensor, int gpus, int nodes, boolean drivesRay) {
  static final List<String> TENSOR = List.of("--tensor-parallel-size", "--tp-size", "-tp");
  private static final List<String> DATA = List.of("--data-parallel-size", "--dp-size", "-dp");
  private static final List<List<String>> OTHER_SIZES =
      List.of(
          DATA,
          List.of("--pipeline-parallel-size", "--pp-size", "-pp"),
          List.of("--prefill-context-parallel-size", "-pcp"));
  private static final Pattern LOCAL_DATA = Pattern.compile("--data-parallel-size-l.*|-dpl");

  /** Each of these makes the server one part of a data-parallel deployment. */
  private static final Pattern REMOTE_DATA =
      Pattern.compile(
          "--data-parallel-(?:address|start-rank|rank|hybrid-lb|external-lb)|-dp[arnhe]");

  private static final Pattern NODES_IN_TEXT =
      Pattern.compile(
          "--nnodes[= ]\\h*+[\"']?+([^\\s\"';]*+)|\\s(?:"
              + REMOTE_DATA
              + "|--data-parallel-size-local|-dpl)\\b");

  public static Parallelism of(EngineOptions options) {
    int tensor = options.largest(TENSOR).orElse(0);
    long gpus = options.hasUnseenSettings() ? 0 : tensor;
    for (List<String> size : OTHER_SIZES) {
      gpus *= options.largest(size).orElse(1);
    }
    return new Parallelism(
        tensor,
        Math.clamp(gpus, 0, Integer.MAX_VALUE),
        nodes(options),
        Stream.of("--distributed-executor-backend", "--data-parallel-backend", "-dpb")
            .flatMap(option -> options.valueOf(option).stream())
            .anyMatch("ray"::equals));
  }

  /**
   * Reads the node count from a command line that is not an engine's or could not be parsed.
   * torchrun takes --nnodes too.
   */
  static Parallelism in(String commandLine) {
    List<String> given =
        NODES_IN_TEXT
            .matcher(commandLine)
            .results()
            .map(match -> requireNonNullElse(match.group(1), ""))
            .toList();
    return new Parallelism(0, 0, given.isEmpty() ? 1 : count(given.getLast()), false);
  }

  /**
   * Whether the command shows that it uses only this container, and at most {@code containerGpus}
   * GPUs.
   */
  public boolean fitsIn(int containerGpus) {
    return nodes == 1 && !drivesRay && gpus > 0 && gpus <= containerGpus;
  }

  private static int nodes(EngineOptions options) {
    int named =
        options.last(List.of("--nnodes", "-n")).map(option -> count(option.value())).orElse(1);
    if (named != 1) {
      return named;
    }
    Optional<Integer> local =
        options.given().reversed().stream()
            .filter(option -> LOCAL_DATA.matcher(option.name()).matches())
            .findFirst()
            .map(option -> count(option.value()));
    int total = options.largest(DATA).orElse(0);
    boolean allLocal =
        local.isPresent() ? total > 0 && local.get() == total : !options.has(REMOTE_DATA);
    return allLocal ? 1 : 0;
  }

  static int count(String text) {
    return text.matches("\\d{1,6}") ? Integer.parseInt(text) : 0;
  }
}
