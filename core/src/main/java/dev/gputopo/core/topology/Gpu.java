package dev.gputopo.core.topology;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One GPU. Null means not known.
 *
 * @param cpuAffinity the nearest CPUs, as a Linux CPU list
 * @param nvlinkGbytes GB/s one way over all its active links
 * @param mig whether it is split into MIG slices or, on AMD, partitions
 * @param degraded whether one of its links is down or slower than it should be
 * @param lost whether the driver counts it, but cannot reach it
 * @param vgpu whether the driver says that it is a virtual GPU
 */
public record Gpu(
    int index,
    @Nullable String cpuAffinity,
    @Nullable Integer numaNode,
    @Nullable Double nvlinkGbytes,
    @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean mig,
    @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean degraded,
    @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean lost,
    @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean vgpu,
    @Nullable String name,
    @Nullable String busId,
    @Nullable Nvlinks nvlinks,
    @Nullable Pcie pcie,
    @Nullable FabricMember fabric) {
  public static final Pattern CPU_LIST = Pattern.compile("\\d[\\d,-]{0,255}");

  public Gpu {
    Validation.that(
        cpuAffinity == null || CPU_LIST.matcher(cpuAffinity).matches(),
        "a CPU affinity is not a CPU list");
    Validation.that(
        nvlinkGbytes == null || (nvlinkGbytes >= 0 && nvlinkGbytes < 1e6),
        "an NVLink speed is out of range");
    Validation.printable(name, "a GPU's name");
    Validation.that(busId == null || BusId.normalise(busId).isPresent(), "a bus ID is malformed");
  }

  public static Gpu at(int index, @Nullable String cpuAffinity, @Nullable Integer numaNode) {
    return new Gpu(
        index,
        cpuAffinity,
        numaNode,
        null,
        false,
        false,
        false,
        false,
        null,
        null,
        null,
        null,
        null);
  }

  Gpu withIndex(int other) {
    return new Gpu(
        other,
        cpuAffinity,
        numaNode,
        nvlinkGbytes,
        mig,
        degraded,
        lost,
        vgpu,
        name,
        busId,
        nvlinks,
        pcie,
        fabric);
  }

  /** Returns this GPU without the values that differ between idle and busy. */
  Gpu steady() {
    return new Gpu(
        index,
        cpuAffinity,
        numaNode,
        nvlinkGbytes,
        mig,
        degraded,
        lost,
        vgpu,
        name,
        busId,
        nvlinks,
        pcie == null ? null : pcie.steady(),
        fabric);
  }
}
