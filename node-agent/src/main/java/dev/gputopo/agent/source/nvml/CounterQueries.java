package dev.gputopo.agent.source.nvml;

import dev.gputopo.agent.ffi.NativeLibrary;
import dev.gputopo.agent.ffi.Struct;
import dev.gputopo.agent.source.FaultCounter;
import dev.gputopo.core.capture.facts.NvmlResult;
import dev.gputopo.core.hardware.FaultKind;
import dev.gputopo.core.topology.Nvlinks;
import java.util.List;
import java.util.Optional;

/**
 * Reads a GPU's throttling and link errors. They are kept apart from the facts, since they change
 * no label. A reading that NVML refuses is left out.
 */
final class CounterQueries {
  private static final long NANOS_IN_A_MILLI = 1_000_000;

  /** An {@code NVML_FI_DEV_*} field, and the kind of fault that it counts. */
  private record Field(int id, FaultKind kind, boolean perLink) {}

  private static final List<Field> FIELDS =
      List.of(
          // CUDA 13 swapped the IDs of these three fields with those of three power-smoothing
          // settings. Both sets of IDs are asked for, as a setting is a small number that rounds to
          // 0 ms.
          new Field(269, FaultKind.SOFTWARE_THERMAL, false),
          new Field(270, FaultKind.HARDWARE_THERMAL, false),
          new Field(271, FaultKind.POWER_BRAKE, false),
          new Field(251, FaultKind.SOFTWARE_THERMAL, false),
          new Field(252, FaultKind.HARDWARE_THERMAL, false),
          new Field(253, FaultKind.POWER_BRAKE, false),
          new Field(94, FaultKind.PCIE_REPLAYS, false),
          new Field(95, FaultKind.PCIE_ROLLOVERS, false),
          new Field(162, FaultKind.NVLINK_RECOVERIES, true),
          new Field(163, FaultKind.NVLINK_ERRORS, true),
          // From Blackwell on, field 215 replaces field 162.
          new Field(215, FaultKind.NVLINK_RECOVERIES, true));

  private CounterQueries() {}

  /** Appends one line for each reading, which {@link #parse} reads back. */
  static void ask(NativeLibrary library, NvmlDevice gpu, StringBuilder lines) {
    Struct reasons = Struct.ofSize(Long.BYTES);
    // Every driver has the function under this name. The newer ClocksEventReasons is the same
    // function.
    if (library.call("nvmlDeviceGetCurrentClocksThrottleReasons", gpu.handle, reasons.memory())
        == NvmlResult.SUCCESS) {
      for (FaultKind kind : FaultKind.values()) {
        if (kind.isThrottling()) {
          append(lines, gpu, kind, FaultCounter.NOW, Long.signum(reasons.i64(0) & kind.reason));
        }
      }
    }
    int links = gpu.facts.within("linkCount", 0, Nvlinks.MAX_PER_GPU).orElse(0);
    for (Field field : FIELDS) {
      var values = new FieldValues(field.id(), 0, field.perLink() ? links : 1);
      if (values.count() > 0
          && library.call("nvmlDeviceGetFieldValues", gpu.handle, values.count(), values.memory())
              == NvmlResult.SUCCESS) {
        long total = 0;
        long answered = 0;
        for (int index = 0; index < values.count(); index++) {
          Optional<Long> value = values.value(index);
          total += value.orElse(0L);
          answered |= value.isPresent() ? 1L << index : 0;
        }
        // A link that answers again would look like a rise, so the source includes a mask of the
        // links that answered.
        if (answered != 0) {
          append(
              lines,
              gpu,
              field.kind(),
              String.valueOf(answered * 1000 + field.id()),
              field.kind().isThrottling() ? total / NANOS_IN_A_MILLI : total);
        }
      }
    }
  }

  static List<FaultCounter> parse(String lines) {
    return lines
        .lines()
        .map(line -> line.split(" ", -1))
        .filter(words -> words.length == 4)
        .map(
            words ->
                new FaultCounter(
                    words[0], FaultKind.valueOf(words[1]), words[2], Long.parseLong(words[3])))
        .toList();
  }

  private static void append(
      StringBuilder lines, NvmlDevice gpu, FaultKind kind, String source, long total) {
    lines.append("GPU").append(gpu.index).append(' ').append(kind.name()).append(' ');
    lines.append(source).append(' ').append(total).append('\n');
  }
}
