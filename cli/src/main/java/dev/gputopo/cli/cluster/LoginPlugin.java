package dev.gputopo.cli.cluster;

import dev.gputopo.core.text.Excerpt;
import io.fabric8.kubernetes.api.model.AuthInfo;
import io.fabric8.kubernetes.client.Config;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Checks that a kubeconfig's {@code exec} plugin gave credentials, as fabric8 carries on without
 * them.
 */
final class LoginPlugin {
  private static final int SHOWN_LINES = 3;

  private LoginPlugin() {}

  /**
   * Throws if the user has a plugin and no credentials.
   *
   * @param warnings what fabric8 logged. For a plugin that failed, the first is its output
   */
  static void check(AuthInfo user, Config config, String kubeconfig, List<String> warnings) {
    boolean hasCredentials =
        Stream.of(
                config.getAutoOAuthToken(), config.getClientCertData(), config.getClientCertFile())
            .anyMatch(Objects::nonNull);
    if (user.getExec() == null || hasCredentials) {
      return;
    }
    String output =
        warnings.stream()
            .limit(1)
            .filter(first -> !first.matches("Wrong apiVersion null.*|Error unmarshalling.*"))
            .flatMap(String::lines)
            .filter(line -> !line.isBlank())
            .limit(SHOWN_LINES)
            .map(Excerpt::line)
            .collect(Collectors.joining(" "));
    throw new ClusterException(
        "cannot log in to %s: the login plugin %s of %s gave no credentials%s"
            .formatted(
                Kubeconfig.address(config),
                Excerpt.line(String.valueOf(user.getExec().getCommand())),
                kubeconfig,
                output.isEmpty() ? "; run it by hand to see why" : ": " + output));
  }
}
