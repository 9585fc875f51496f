package dev.gputopo.agent.source.smi;

import dev.gputopo.agent.process.ChildRunner;
import dev.gputopo.agent.process.ProcessResult;
import dev.gputopo.agent.process.Programs;
import dev.gputopo.agent.source.FactSource;
import dev.gputopo.agent.source.NoGpuRuntimeException;
import dev.gputopo.core.capture.nvidiasmi.Scrubber;
import dev.gputopo.core.text.TextFile;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The fallback where NVML cannot be used. Only {@code topo -m} has to work, and with one GPU not
 * even that.
 */
public final class NvidiaSmiSource implements FactSource {
  private static final int DRIVER_NOT_LOADED = 9;

  /**
   * An optional nvidia-smi command.
   *
   * @param mark a pattern that only a real answer contains. A lost or MIG GPU makes the exit code
   *     non-zero, but the rest of the output is still valid.
   */
  private record Extra(String file, String arguments, String unknownWithout, Pattern mark) {}

  private static final Pattern MATRIX = Pattern.compile("GPU0\\s");
  private static final Pattern LISTED_GPU =
      Pattern.compile("(?m)^GPU \\d+: .*\\(UUID: (GPU-[0-9a-f-]{36})\\)");
  private static final Pattern QUERIED_GPU = Pattern.compile("<uuid>(GPU-[0-9a-f-]{36})</uuid>");
  private static final String QUERY = "-q -x";
  private static final String MATRIX_FILE = "nvidia-smi-topo.txt";

  /** What {@code topo -m} would print for a single GPU. */
  private static final TextFile ONE_GPU = new TextFile(MATRIX_FILE, "\tGPU0\nGPU0\t X \n");

  private static final List<Extra> EXTRAS =
      List.of(
          new Extra("nvidia-smi-p2p-read.txt", "topo -p2p r", "P2P", MATRIX),
          new Extra("nvidia-smi-p2p-write.txt", "topo -p2p w", "P2P for writes", MATRIX),
          new Extra(
              "nvidia-smi-nvlink.txt",
              "nvlink -s",
              "each NVLink's state",
              Pattern.compile("Link \\d|inActive|MIG mode|support N")),
          new Extra(
              "nvidia-smi-query.xml", QUERY, "the fabric", Pattern.compile("<nvidia_smi_log>")));

  private final Map<String, String> environment;
  private final ChildRunner runner;
  private final Duration timeout;
  private Map<Integer, String> uuids = Map.of();

  public NvidiaSmiSource(Map<String, String> environment, Duration timeout) {
    this.environment = environment;
    this.runner = new ChildRunner(environment, timeout);
    this.timeout = timeout;
  }

  @Override
  public String name() {
    return "nvidia-smi";
  }

  @Override
  public List<TextFile> read(List<String> busIds, Consumer<String> problems)
      throws InterruptedException {
    uuids = Map.of();
    Path program =
        Programs.onPath("nvidia-smi", environment)
            .orElseThrow(() -> NoGpuRuntimeException.missing("nvidia-smi is not on PATH"));
    ProcessResult matrix = run(program, "topo -m");
    if (matrix.ending() != ProcessResult.Ending.EXITED
        || (!matrix.succeeded() && kindOf(matrix) != NoGpuRuntimeException.Kind.FAILED)) {
      throw new NoGpuRuntimeException(kindOf(matrix), problem("topo -m", matrix));
    }
    ProcessResult query = run(program, QUERY);
    boolean oneGpu = findUuids(program, query);
    // WSL2 and some desktops have no matrix, and a single GPU needs none.
    boolean withoutMatrix =
        oneGpu && !(matrix.succeeded() && MATRIX.matcher(matrix.output()).find());
    if (!matrix.succeeded() && !withoutMatrix) {
      throw new NoGpuRuntimeException(kindOf(matrix), problem("topo -m", matrix));
    }
    var files = new ArrayList<TextFile>();
    files.add(withoutMatrix ? ONE_GPU : file(MATRIX_FILE, matrix));
    for (Extra extra : EXTRAS) {
      if (withoutMatrix && extra.arguments().startsWith("topo")) {
        continue;
      }
      ProcessResult answer =
          extra.arguments().equals(QUERY) ? query : run(program, extra.arguments());
      if (answer.ending() == ProcessResult.Ending.EXITED
          && extra.mark().matcher(answer.output()).find()) {
        files.add(file(extra.file(), answer));
      } else if (!answer.succeeded()) {
        problems.accept(
            extra.unknownWithout() + " is unknown: " + problem(extra.arguments(), answer));
      }
    }
    return files;
  }

  /**
   * Returns the UUIDs of the last read by GPU index. They are kept out of the files, as a capture
   * holds no identifiers.
   */
  public Map<Integer, String> uuids() {
    return uuids;
  }

  /**
   * Reads the UUIDs, and returns whether the machine has exactly one GPU. A failed run is ignored,
   * as it may have left GPUs out.
   */
  private boolean findUuids(Path program, ProcessResult query) throws InterruptedException {
    List<String> found = uuidsIn(query, QUERIED_GPU);
    boolean countsOne = query.succeeded() && query.output().contains("<attached_gpus>1<");
    List<String> all =
        found.isEmpty() && query.ending() == ProcessResult.Ending.EXITED
            ? uuidsIn(run(program, "-L"), LISTED_GPU)
            : found;
    uuids =
        IntStream.range(0, all.size()).boxed().collect(Collectors.toMap(index -> index, all::get));
    return countsOne || all.size() == 1;
  }

  private static List<String> uuidsIn(ProcessResult answer, Pattern gpu) {
    return answer.succeeded()
        ? gpu.matcher(answer.output()).results().map(match -> match.group(1)).toList()
        : List.of();
  }

  private ProcessResult run(Path program, String arguments) throws InterruptedException {
    return runner.run(
        Stream.concat(Stream.of(program.toString()), Stream.of(arguments.split(" "))).toList());
  }

  private String problem(String arguments, ProcessResult answer) {
    return Scrubber.text("`nvidia-smi " + arguments + "` " + answer.problem(timeout));
  }

  private static NoGpuRuntimeException.Kind kindOf(ProcessResult failure) {
    if (failure.output().contains("No devices were found")) {
      return NoGpuRuntimeException.Kind.NO_GPU;
    }
    return failure.exitCode() == DRIVER_NOT_LOADED
        ? NoGpuRuntimeException.Kind.DRIVER_NOT_LOADED
        : NoGpuRuntimeException.Kind.FAILED;
  }

  private static TextFile file(String name, ProcessResult answer) {
    return new TextFile(
        name,
        name.endsWith(".xml") ? Scrubber.xml(answer.output()) : Scrubber.text(answer.output()));
  }
}
