package dev.gputopo.agent.scan;

import static java.util.Objects.requireNonNull;

import dev.gputopo.agent.source.FactSource;
import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.agent.source.NoGpuRuntimeException;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.capture.facts.FactFile;
import dev.gputopo.core.capture.facts.Facts;
import dev.gputopo.core.capture.facts.ProbeRecord;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Vendor;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NotDirectoryException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Collects the files of one scan. A file is kept only if the files so far still parse together with
 * it.
 */
final class ScanCollector {

  private final HostRoot host;
  private final ScanCache cache;
  private final List<TextFile> files = new ArrayList<>();
  private final List<TextFile> unused = new ArrayList<>();
  private final List<NoGpuRuntimeException> failures = new ArrayList<>();
  private final List<String> gaps = new ArrayList<>();
  private final Map<String, Boolean> sourcesUp = new LinkedHashMap<>();
  private @Nullable Capture merged;

  ScanCollector(HostRoot host, ScanCache cache) {
    this.cache = cache;
    this.host = host;
  }

  List<Gpu> gpus() {
    return merged == null ? List.of() : merged.topology().gpus();
  }

  NodeTopology topology() {
    return requireNonNull(merged).topology();
  }

  void add(ProbeRecord probes) {
    if (!probes.isEmpty()) {
      take(probes.toFile(), false, gaps);
    }
  }

  List<NoGpuRuntimeException> failures() {
    return failures;
  }

  /**
   * Reads a source, and records its failure instead of throwing. The source's first file is
   * required, and the others are optional.
   */
  void read(FactSource source) throws InterruptedException {
    var problems = new ArrayList<String>();
    try {
      List<TextFile> given =
          source.read(
              gpus().stream().flatMap(gpu -> Stream.ofNullable(gpu.busId())).toList(),
              problems::add);
      unused.addAll(given);
      for (TextFile file : given) {
        take(file, file.equals(given.getFirst()), problems);
      }
      if (!given.isEmpty() || !problems.isEmpty()) {
        sourcesUp.put(source.name(), true);
      }
      gaps.addAll(problems);
    } catch (IOException | RuntimeException e) {
      NoGpuRuntimeException failure =
          e instanceof NoGpuRuntimeException known
              ? known
              : new NoGpuRuntimeException(
                  NoGpuRuntimeException.Kind.FAILED,
                  "the " + source.name() + " source failed: " + describe(e));
      if (failure.kind() != NoGpuRuntimeException.Kind.NO_GPU) {
        sourcesUp.put(source.name(), false);
      }
      if (merged == null) {
        failures.add(failure);
      } else {
        gaps.add(failure.reason());
      }
    }
  }

  /** Keeps a source's files for a bug report, without letting them change the topology. */
  void saveOnly(FactSource source) throws InterruptedException {
    var aside = new ScanCollector(host, cache);
    aside.read(source);
    unused.addAll(aside.files);
    unused.addAll(aside.unused);
  }

  private void take(TextFile file, boolean required, List<String> problems) {
    try {
      merged = cache.of(Stream.concat(files.stream(), Stream.of(file)).toList());
      files.add(file);
      unused.remove(file);
    } catch (BadInputException e) {
      if (required) {
        throw e;
      }
      problems.add(describe(e));
    }
  }

  Scan found(
      List<String> failedCalls,
      List<GpuIdentity> identities,
      Map<Integer, String> uuids,
      String stamp) {
    boolean nvidia = topology().vendor() == Vendor.NVIDIA;
    var warnings = new Facts();
    // A missing NVIDIA library is no warning on an AMD machine.
    Stream<String> fallbacks =
        failures.stream()
            .filter(failure -> nvidia || failure.kind() == NoGpuRuntimeException.Kind.FAILED)
            .map(failure -> failure.reason() + (nvidia ? "; nvidia-smi stands in for NVML" : ""));
    Stream.concat(fallbacks, gaps.stream())
        .map(this::withoutHostRoot)
        .forEach(warning -> warnings.put(warnings.values().size(), warning));
    if (!warnings.values().isEmpty()) {
      take(new FactFile(FactFile.Kind.WARNINGS, warnings).toFile(), true, new ArrayList<>());
    }
    return new Scan(
        merged,
        null,
        List.copyOf(files),
        List.copyOf(unused),
        sourcesUp,
        List.copyOf(gaps),
        failedCalls,
        identities,
        uuids,
        stamp);
  }

  Scan failed(NoGpuRuntimeException failure) {
    return new Scan(
        null,
        failure,
        List.of(),
        Stream.concat(files.stream(), unused.stream()).toList(),
        sourcesUp,
        List.of(),
        List.of(),
        List.of(),
        Map.of(),
        "");
  }

  /**
   * Removes the host root's path from a warning. The path may contain a user's name, and a capture
   * holds these warnings.
   */
  private String withoutHostRoot(String warning) {
    return warning.replace(host.directory() + "/", "/");
  }

  private static String describe(Exception failure) {
    return switch (failure) {
      case AccessDeniedException e -> e.getFile() + ": permission denied";
      case NotDirectoryException e -> e.getFile() + ": not a directory";
      case IOException _, BadInputException _ -> String.valueOf(failure.getMessage());
      default -> failure.toString();
    };
  }
}
