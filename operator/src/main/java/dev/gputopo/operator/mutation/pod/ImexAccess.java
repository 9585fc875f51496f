package dev.gputopo.operator.mutation.pod;

import dev.gputopo.core.tuning.Variables;
import dev.gputopo.core.tuning.rule.UserVariables;
import java.util.regex.Pattern;

/** Whether a container's manifest gives it an IMEX channel. */
final class ImexAccess {
  /** Matches the name of a resource, device class or CDI device that is an IMEX channel. */
  static final Pattern CHANNEL = Pattern.compile("imex|compute-domain.*channel");

  private static final Pattern CHANNEL_MOUNT =
      Pattern.compile(
          "/dev|/dev/nvidia-caps-imex-channels.*|/var/run/nvidia-container-devices/imex.*");

  private ImexAccess() {}

  static boolean isShown(PodJson pod, ContainerJson container, UserVariables user) {
    return isAskedFor(user)
        || container.json().at("/securityContext/privileged").asBoolean()
        || container.limitedResources().anyMatch(CHANNEL.asPredicate())
        || pod.json()
            .at("/metadata/annotations")
            .propertyStream()
            .anyMatch(
                entry ->
                    entry.getKey().startsWith("cdi.k8s.io/")
                        && CHANNEL.matcher(entry.getValue().asText()).find())
        || container.occupiedPaths().anyMatch(CHANNEL_MOUNT.asMatchPredicate());
  }

  static boolean isAskedFor(UserVariables user) {
    return user.has(Variables.IMEX_CHANNELS) && !user.sets(Variables.IMEX_CHANNELS, "");
  }
}
