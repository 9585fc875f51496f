package dev.gputopo.core.capture.builder;

import dev.gputopo.core.topology.FabricMember;
import dev.gputopo.core.topology.LowerCaseNamed;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The health of one GPU's fabric link, which NVML gives as a mask and nvidia-smi in words.
 *
 * @param summary the driver's own verdict, which drivers before R580 lack
 * @param answers whether each flag is raised; a flag that the driver does not report is absent
 */
public record FabricHealth(FabricMember.@Nullable Health summary, Map<Flag, Boolean> answers) {
  /** A fault that the driver can report for the link. */
  public enum Flag implements LowerCaseNamed {
    LIMITED_BANDWIDTH,
    ROUTE_RECOVERY,
    ROUTE_UNHEALTHY,
    ACCESS_TIMEOUT_RECOVERY,
    MISCONFIGURED,
    NO_PARTITION
  }

  /** Returns a fabric member whose registration has completed and that has this health. */
  public FabricMember member(String status, @Nullable String clusterUuid, @Nullable Long cliqueId) {
    // NVIDIA does not document that a GPU needs a partition, so a healthy summary overrules that
    // flag.
    List<Flag> raised =
        Stream.of(Flag.values())
            .filter(flag -> answers.getOrDefault(flag, false))
            .filter(flag -> flag != Flag.NO_PARTITION || summary != FabricMember.Health.HEALTHY)
            .toList();
    FabricMember.Health health =
        Stream.concat(
                Stream.ofNullable(
                    summary == null && !answers.isEmpty() ? FabricMember.Health.HEALTHY : summary),
                raised.stream()
                    .map(
                        flag ->
                            flag == Flag.LIMITED_BANDWIDTH
                                ? FabricMember.Health.LIMITED
                                : FabricMember.Health.UNHEALTHY))
            .max(Comparator.naturalOrder())
            .orElse(null);
    return new FabricMember(
        FabricMember.State.COMPLETED,
        status,
        clusterUuid,
        cliqueId,
        health,
        raised.stream().map(Flag::text).toList());
  }
}
