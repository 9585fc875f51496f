package dev.gputopo.core.topology;

import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A GPU's PCIe link. Null means not known.
 *
 * @param generation at this moment; an idle GPU lowers it
 * @param slotWidth the most lanes that the port above the card has
 * @param acs whether a bridge above the GPU redirects peer traffic to the CPU
 */
public record Pcie(
    @Nullable Integer generation,
    @Nullable Integer maxGeneration,
    @Nullable Integer width,
    @Nullable Integer maxWidth,
    @Nullable Integer slotWidth,
    @Nullable Iommu iommu,
    @Nullable Boolean acs) {
  private static final List<String> GIGATRANSFERS_BY_GENERATION =
      List.of("2.5", "5", "8", "16", "32", "64", "128");

  public static final Pcie UNKNOWN = new Pcie(null, null, null, null, null, null, null);

  /** What the IOMMU does with the GPU's memory accesses. */
  public enum Iommu implements LowerCaseNamed {
    OFF,
    PASSTHROUGH,
    TRANSLATED
  }

  /** Whether the link runs below its highest generation, as it does to save power. */
  public boolean idle() {
    return generation != null && maxGeneration != null && generation < maxGeneration;
  }

  /** As {@link #missedWidthUnderLoad}, but empty for an idle link, which may also drop lanes. */
  public Optional<Integer> missedWidth() {
    return idle() ? Optional.empty() : missedWidthUnderLoad();
  }

  /** The lanes that both the card and its slot have, if the link has trained with fewer. */
  public Optional<Integer> missedWidthUnderLoad() {
    return width == null || maxWidth == null || slotWidth == null
        ? Optional.empty()
        : Optional.of(Math.min(maxWidth, slotWidth)).filter(possible -> width < possible);
  }

  /**
   * Returns this link without the values that change with load. An idle link's narrow width is
   * dropped too, because without the generation a reader would take it for a fault.
   */
  Pcie steady() {
    boolean mayWiden = idle() && missedWidthUnderLoad().isPresent();
    return new Pcie(null, maxGeneration, mayWiden ? null : width, maxWidth, slotWidth, iommu, acs);
  }

  /** Returns the generation of a speed as the kernel writes it, such as "16.0 GT/s PCIe". */
  public static Optional<Integer> generationOf(String speed) {
    return Optional.of(
            GIGATRANSFERS_BY_GENERATION.indexOf(speed.replaceFirst("(?s)(?:\\.0)? GT/s.*", "")) + 1)
        .filter(generation -> generation > 0);
  }
}
