package dev.gputopo.core.topology;

import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One GPU's registration with an NVSwitch fabric.
 *
 * @param status {@link #SUCCESS} or an error. This and the later fields are unset until the
 *     registration has completed
 * @param clusterUuid all zeros where the fabric ends at the node's own switches
 * @param faults what the driver finds wrong, in words
 */
public record FabricMember(
    State state,
    @Nullable String status,
    @Nullable String clusterUuid,
    @Nullable Long cliqueId,
    @Nullable Health health,
    List<String> faults) {
  public static final String SUCCESS = "Success";

  private static final Pattern UUID_FORM =
      Pattern.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}");

  /** How far the registration has got. */
  public enum State implements LowerCaseNamed {
    NOT_STARTED,
    IN_PROGRESS,
    COMPLETED
  }

  /** A limited GPU works, with less bandwidth. */
  public enum Health implements LowerCaseNamed {
    HEALTHY,
    LIMITED,
    UNHEALTHY
  }

  public FabricMember {
    Validation.present(state, "a GPU's fabric state");
    Validation.printable(status, "a fabric status");
    Validation.that(
        clusterUuid == null || UUID_FORM.matcher(clusterUuid).matches(),
        "a cluster UUID is malformed");
    Validation.that(
        cliqueId == null || (cliqueId >= 0 && cliqueId < 1L << 32), "a clique ID is out of range");
    faults = Validation.entries(faults);
    faults.forEach(fault -> Validation.printable(fault, "a fabric fault"));
  }

  public static FabricMember pending(State state) {
    return new FabricMember(state, null, null, null, null, List.of());
  }

  /** The multi-node clique that the GPU claims, as {@code <clusterUuid>.<cliqueId>}. */
  public Optional<String> clique() {
    return clusterUuid == null || cliqueId == null || clusterUuid.matches("[0-]+")
        ? Optional.empty()
        : Optional.of(clusterUuid + "." + cliqueId);
  }
}
