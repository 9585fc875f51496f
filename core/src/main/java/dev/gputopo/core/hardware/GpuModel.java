package dev.gputopo.core.hardware;

import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What a GPU's product name tells about it. An unknown name tells nothing. */
public final class GpuModel {
  private static final Pattern INTEGRATED = Pattern.compile("\\b(?:GB10|Orin|Thor|Tegra)\\b");
  private static final Pattern HOPPER_OR_BLACKWELL = Pattern.compile("\\b(?:G?[HB]\\d00|H20)");

  /** A vGPU's name ends with its memory in GB and its series, as in "L40S-48C". */
  private static final Pattern VGPU = Pattern.compile("^GRID |-\\d{1,3}[ABCQ]$");

  private static final Pattern SUPERCHIP = Pattern.compile("\\bG(?:H200|B[23]00)\\b");
  private static final Pattern HGX_BLACKWELL = Pattern.compile("\\bB[123]00\\b");
  private static final Pattern WITHOUT_LINKS =
      Pattern.compile(
          "RTX (?:[45]0[5-9]0|PRO |\\d{4} Ada)|\\b(?:T4|A10G?|A2|A16|L4|L20|L40S?)\\b|Radeon"
              + " (?:RX|AI)");
  private static final Pattern RDNA4 = Pattern.compile("gfx12\\d\\d|R9[67]00|RX 90[67]0");

  private GpuModel() {}

  /**
   * Whether the GPU shares a chip with the CPU. Such a GPU has no slot, and its PCIe link is made
   * up.
   */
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

  /**
   * Whether the GPU shares a package with its CPU. Such a GPU has no slot, and reports a
   * placeholder link.
   */
  public static boolean hasNoSlot(@Nullable String name) {
    return isIntegrated(name) || (name != null && SUPERCHIP.matcher(name).find());
  }

  /**
   * Whether it is a Blackwell board that reaches its NVSwitches through the kernel's InfiniBand
   * stack.
   */
  public static boolean needsIbUmad(String name) {
    return HGX_BLACKWELL.matcher(name).find();
  }

  /** Whether it has no connector for NVLink or XGMI. */
  public static boolean hasNoLinks(String name) {
    return WITHOUT_LINKS.matcher(name).find();
  }

  public static boolean isRdna4(String name) {
    return RDNA4.matcher(name).find();
  }
}
