package dev.gputopo.core.capture.builder;

import dev.gputopo.core.hardware.GpuModel;
import dev.gputopo.core.topology.FabricMember;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.Nvlinks;
import dev.gputopo.core.topology.Pcie;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Collects what the sources report about one GPU. A field is null until a source reports it. */
public final class GpuBuilder {
  /** Stands for the speed of an active link that reports none, such as a link that is asleep. */
  public static final int UNKNOWN_SPEED = 0;

  public final int index;
  public @Nullable String name;
  public @Nullable String busId;
  public @Nullable String cpuAffinity;
  public @Nullable Integer numaNode;
  public boolean mig;
  public boolean lost;
  public boolean vgpu;
  public Pcie pcie = Pcie.UNKNOWN;
  public @Nullable FabricMember fabric;

  /** Whether a fabric query failed. If so, a null {@link #fabric} means unknown, not absent. */
  public boolean fabricUnknown;

  /** Whether an NVLink query failed. If so, the GPU may have more links than were counted. */
  public boolean linksIncomplete;

  boolean degraded;
  @Nullable Nvlinks nvlinks;
  double fastestLinkGbytes;
  private @Nullable Double nvlinkGbytes;

  GpuBuilder(int index) {
    this.index = index;
  }

  /**
   * Sets the links from the speed of each active one in MB/s. Integers are used so that every
   * source gives the same sum.
   */
  public void setNvlinks(List<Integer> activeSpeeds, int inactive) {
    var known =
        activeSpeeds.stream()
            .mapToInt(speed -> speed)
            .filter(speed -> speed > UNKNOWN_SPEED)
            .summaryStatistics();
    boolean hasSpeed = known.getCount() > 0;
    nvlinks = new Nvlinks(activeSpeeds.size(), inactive, hasSpeed ? known.getMin() / 1000.0 : null);
    fastestLinkGbytes = hasSpeed ? known.getMax() / 1000.0 : 0;
    long assumed = (activeSpeeds.size() - known.getCount()) * known.getMax();
    nvlinkGbytes = hasSpeed || activeSpeeds.isEmpty() ? (known.getSum() + assumed) / 1000.0 : null;
  }

  /** Sets the CPU affinity, unless the list is malformed or too long for the annotation. */
  public void offerCpuAffinity(String cpus) {
    if (Gpu.CPU_LIST.matcher(cpus).matches()) {
      cpuAffinity = cpus;
    }
  }

  int activeLinks() {
    return nvlinks == null ? 0 : nvlinks.active();
  }

  void dropPlaceholderLink() {
    if (GpuModel.isIntegrated(name)) {
      pcie = new Pcie(null, null, null, null, null, pcie.iommu(), null);
    }
  }

  Gpu build() {
    return new Gpu(
        index,
        cpuAffinity,
        numaNode,
        nvlinkGbytes,
        mig,
        degraded || lost,
        lost,
        vgpu,
        name,
        busId,
        nvlinks,
        pcie.equals(Pcie.UNKNOWN) ? null : pcie,
        fabric);
  }

  @Override
  public String toString() {
    return "GPU" + index;
  }
}
