package dev.gputopo.core.tuning;

import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.topology.Vendor;
import java.util.Optional;
import java.util.Set;

/**
 * One row of the tuning table, filled in.
 *
 * @param p2pLevel empty for NCCL's default
 * @param customAllReduce false when the engine should be told to turn it off
 * @param measured the setting that won the node's all-reduce probe, where that applies
 */
public record Tuning(
    Profile profile,
    String p2pLevel,
    boolean customAllReduce,
    String reason,
    Optional<NcclSetting> measured) {

  public static final Set<String> NVLINK_LEVELS = Set.of("NVL", "NVB", "XGMI");

  public Tuning(Profile profile, String p2pLevel, boolean customAllReduce, String reason) {
    this(profile, p2pLevel, customAllReduce, reason, Optional.empty());
  }

  public boolean p2pDisabled() {
    return profile == Profile.NO_P2P;
  }

  /** Returns the probe's candidate that has these P2P variables. */
  public NcclSetting.P2p p2p() {
    return switch (p2pLevel) {
      case "" -> p2pDisabled() ? NcclSetting.P2p.OFF : NcclSetting.P2p.DEFAULT;
      case "XGMI" -> NcclSetting.P2p.NVL;
      default -> NcclSetting.P2p.valueOf(p2pLevel);
    };
  }

  /** Whether P2P is kept to NVLink on a node where some GPUs have none. */
  public boolean excludesPcieP2p() {
    return profile == Profile.NVLINK_PARTIAL && NVLINK_LEVELS.contains(p2pLevel);
  }

  /** Whether some GPUs that all-reduce together have no P2P that can be trusted. */
  public boolean lacksTrustedP2p() {
    return !customAllReduce && (p2pDisabled() || excludesPcieP2p());
  }

  /** RCCL calls the NVLink level XGMI, and ignores NVL. */
  Tuning forVendor(Vendor vendor) {
    return vendor == Vendor.AMD
        ? new Tuning(
            profile,
            p2pLevel.equals("NVL") || p2pLevel.equals("NVB") ? "XGMI" : p2pLevel,
            customAllReduce,
            reason.replace("NVLinked", "joined by XGMI").replace("NVLink", "XGMI"),
            measured)
        : this;
  }

  Tuning withNote(String note) {
    return new Tuning(profile, p2pLevel, customAllReduce, reason + "; " + note, measured);
  }
}
