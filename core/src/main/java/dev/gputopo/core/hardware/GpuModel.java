package dev.gputopo.core.hardware;

import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What a GPU's product name tells about it. An unknown name tells nothing. */
public final class GpuModel {
  private static final Pattern INTEGRATED = Pattern.compile("\\b(?:GB10|Orin|Thor|Tegra)\\b");
  private static final Pattern HOPPER_OR_BLACKWELL = Pattern.compile("\\b(?:G?[HB]\\d00|H20)");

  /** A vGPU's name ends with its memory in GB and its series, as in "L40S-48C". */
  private static final Pattern VGPU = Pattern.compile("^GRID |-\\d{1,3}[ABCQ]$");

  private GpuModel() {}

  /** Whether it shares a chip with the CPU. It then has no slot, and its PCIe link is made up. */
  public static boolean isIntegrated(@Nullable String name) {
    return name != null && INTEGRATED.matcher(name).find();
  }

  public static boolean isGeForce(@Nullable String name) {
    return name != null && name.contains("GeForce");
  }

  /** Whether it has compute capability 9.0 or 10.x: Hopper, or Blackwell for data centres. */
  public static boolean isHopperOrBlackwell(@Nullable String name) {
    return name != null && HOPPER_OR_BLACKWELL.matcher(name).find();
  }

  public static boolean isVgpu(@Nullable String name) {
    return name != null && VGPU.matcher(name.strip()).find();
  }
}
