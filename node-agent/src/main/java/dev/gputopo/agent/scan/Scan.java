package dev.gputopo.agent.scan;

import static java.util.Objects.requireNonNull;

import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.agent.source.NoGpuRuntimeException;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.text.TextFile;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The result of reading a machine once.
 *
 * @param files the files that the topology was parsed from; {@code --from} reads them back to the
 *     same topology
 * @param unused what a source gave that could not be read, or was not needed
 * @param sourcesUp for each source that was asked and is not absent, whether it worked
 * @param gaps what failed with no other source to stand in, so that labels may be missing
 * @param failedCalls the NVML calls that failed, whether or not an earlier reading stands in
 * @param identities the identities of the GPUs that NVML reached; no other source gives any
 * @param uuids each GPU's UUID by its index, from NVML or nvidia-smi; empty for a capture
 * @param stamp a digest of the boot, the driver and the hardware
 */
public record Scan(
    @Nullable Capture found,
    @Nullable NoGpuRuntimeException failure,
    List<TextFile> files,
    List<TextFile> unused,
    Map<String, Boolean> sourcesUp,
    List<String> gaps,
    List<String> failedCalls,
    List<GpuIdentity> identities,
    Map<Integer, String> uuids,
    String stamp) {

  public static Scan of(Capture saved) {
    return new Scan(
        saved, null, List.of(), List.of(), Map.of(), List.of(), List.of(), List.of(), Map.of(), "");
  }

  public static Scan failed(String why) {
    var failure = new NoGpuRuntimeException(NoGpuRuntimeException.Kind.FAILED, why);
    return new Scan(
        null, failure, List.of(), List.of(), Map.of(), List.of(), List.of(), List.of(), Map.of(),
        "");
  }

  /** Whether the machine has GPUs whose driver is not installed or not loaded yet. */
  public boolean awaitsDriver() {
    return failure != null
        && (failure.kind() == NoGpuRuntimeException.Kind.DRIVER_NOT_INSTALLED
            || failure.kind() == NoGpuRuntimeException.Kind.DRIVER_NOT_LOADED);
  }

  /** Throws the failure if no GPU was found. */
  public Capture capture() {
    if (found == null) {
      throw requireNonNull(failure);
    }
    return found;
  }
}
