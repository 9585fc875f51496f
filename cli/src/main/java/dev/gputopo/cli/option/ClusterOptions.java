package dev.gputopo.cli.option;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.cli.cluster.GoDuration;
import dev.gputopo.cli.cluster.Kubeconfig;
import dev.gputopo.core.BadInputException;
import dev.gputopo.operator.cache.ApiErrors;
import dev.gputopo.operator.kube.Names;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** kubectl's options for choosing a cluster. Every command takes them, before or after its name. */
public final class ClusterOptions {
  @Option(
      names = "--kubeconfig",
      paramLabel = "FILE",
      scope = CommandLine.ScopeType.INHERIT,
      description = "The kubeconfig to use. Default: KUBECONFIG, or ~/.kube/config.")
  @Nullable String file;

  @Option(
      names = "--context",
      paramLabel = "NAME",
      scope = CommandLine.ScopeType.INHERIT,
      description = "Its context to use.")
  @Nullable String context;

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "NAME",
      scope = CommandLine.ScopeType.INHERIT,
      description = "The namespace of the pod in question.")
  @Nullable String namespace;

  @Option(
      names = "--as",
      paramLabel = "USER",
      scope = CommandLine.ScopeType.INHERIT,
      description = "Act as this user or service account.")
  @Nullable String user;

  @Option(
      names = "--as-group",
      paramLabel = "GROUP",
      scope = CommandLine.ScopeType.INHERIT,
      description = "With --as, act as a member of this group. It can be repeated.")
  List<String> groups = new ArrayList<>();

  @Option(
      names = "--request-timeout",
      paramLabel = "TIME",
      scope = CommandLine.ScopeType.INHERIT,
      description =
          "Give up on a request to the API server after this time, such as 5s. 0 waits forever.")
  @Nullable String requestTimeout;

  /** The address and kubeconfig in use, for messages. It is set once they are loaded. */
  private String server = "the configured cluster";

  public Config config() {
    return config(Optional.empty());
  }

  public KubernetesClient client() {
    return Kubeconfig.client(config());
  }

  /** Returns a client with the command's own time-out. {@code --request-timeout} overrides it. */
  public KubernetesClient client(Duration timeout) {
    return Kubeconfig.client(config(Optional.of(timeout)));
  }

  /** Gives the cause, the server's address and the kubeconfig in use. */
  public String describe(KubernetesClientException failure) {
    if (failure.getStatus() != null) {
      return "the API server refused: %s; the request went to %s"
          .formatted(failure.getStatus().getMessage(), server);
    }
    return failure.getCause() == null
        ? String.valueOf(failure.getMessage())
        : "cannot connect to the API server: %s; the request went to %s"
            .formatted(ApiErrors.describe(failure), server);
  }

  /**
   * Returns the namespace of {@code -n}, or else {@code otherwise} (the context's namespace), or
   * else "default".
   */
  public String namespace(@Nullable String otherwise) {
    return Names.namespace(requireNonNullElse(namespace, requireNonNullElse(otherwise, "default")));
  }

  private Config config(Optional<Duration> commandTimeout) {
    if (user == null && !groups.isEmpty()) {
      throw new BadInputException("--as-group needs --as");
    }
    // The names are sent as HTTP headers.
    if (!Stream.concat(Stream.ofNullable(user), groups.stream())
        .allMatch(name -> name.matches("[ -~]{1,1024}"))) {
      throw new BadInputException("--as and --as-group take a name of printable ASCII characters");
    }
    Optional<Duration> timeout =
        Optional.ofNullable(requestTimeout)
            .map(text -> GoDuration.parse("--request-timeout", text))
            .or(() -> commandTimeout);
    Optional<Path> path = Optional.ofNullable(file).map(Inputs::path);
    Config config =
        timeout
            .filter(Duration::isPositive)
            .map(limit -> Kubeconfig.load(path, context, limit))
            .orElseGet(() -> Kubeconfig.load(path, context));
    timeout.ifPresent(limit -> Kubeconfig.limit(config, limit));
    if (user != null) {
      Kubeconfig.impersonate(config, user, groups);
    }
    server = Kubeconfig.address(config) + ", from " + Kubeconfig.name(config, path);
    return config;
  }
}
