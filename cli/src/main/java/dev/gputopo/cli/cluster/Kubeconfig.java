package dev.gputopo.cli.cluster;

import dev.gputopo.cli.log.WarningCapture;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.TextFile;
import io.fabric8.kubernetes.api.model.AuthInfo;
import io.fabric8.kubernetes.api.model.NamedContext;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the cluster as kubectl does. */
public final class Kubeconfig {
  private static final Pattern LOOPBACK =
      Pattern.compile("https?://(?:localhost|127[\\d.]+|\\[::1\\])(?:[:/].*)?");

  /** This time is added to the time-out, as fabric8's classes load slowly on a busy machine. */
  private static final Duration LOADING_TIME = Duration.ofSeconds(5);

  private Kubeconfig() {}

  /** Loads this file, or else KUBECONFIG, ~/.kube/config or the pod's service account. */
  @SuppressWarnings("removal") // Its replacement takes a file, but a pipe can be read only once.
  public static Config load(Optional<Path> file, @Nullable String context) {
    Optional<TextFile> given = file.map(TextFile::read);
    if (given.filter(text -> text.text().isBlank()).isPresent()) {
      throw new ClusterException("no cluster is configured: " + given.get().name() + " is empty");
    }
    Config config;
    List<String> warnings;
    try (var library = new WarningCapture(Config.class.getPackageName())) {
      config =
          given.isPresent()
              ? Config.fromKubeconfig(
                  context,
                  given.get().text(),
                  file.filter(Files::isRegularFile)
                      .map(path -> path.toAbsolutePath().toString())
                      .orElse(null))
              : Config.autoConfigure(context);
      warnings = library.messages();
    } catch (RuntimeException e) {
      throw new ClusterException(
          "cannot read the kubeconfig: "
              + String.valueOf(e.getMessage()).lines().findFirst().orElse(""),
          e);
    }
    // The library would go on to use another context, or to guess a host name.
    NamedContext chosen = config.getCurrentContext();
    if (context != null && (chosen == null || !context.equals(chosen.getName()))) {
      throw new BadInputException("the kubeconfig has no context " + Excerpt.of(context));
    }
    if (chosen == null && (given.isPresent() || System.getenv("KUBERNETES_SERVICE_HOST") == null)) {
      throw new ClusterException(
          "no cluster is configured: set KUBECONFIG to a file with a current context");
    }
    Optional<AuthInfo> user = user(config, given);
    if (user.isPresent()) {
      LoginPlugin.check(user.get(), config, name(config, file), warnings);
      // fabric8 ignores a kubeconfig's impersonation fields, and would act with the user's own,
      // wider rights.
      if (user.get().getAs() != null) {
        impersonate(config, user.get().getAs(), user.get().getAsGroups());
      }
    }
    return adjusted(config);
  }

  /**
   * Loads the configuration with a time limit, as fabric8 would wait forever for a login plugin
   * that hangs.
   */
  public static Config load(Optional<Path> file, @Nullable String context, Duration timeout) {
    var loading = new FutureTask<>(() -> load(file, context));
    Thread.ofPlatform().daemon().name("kubeconfig").start(loading);
    Duration limit = timeout.plus(LOADING_TIME);
    try {
      return loading.get(limit.toMillis(), TimeUnit.MILLISECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new ClusterException("interrupted while reading the kubeconfig", e);
    } catch (TimeoutException e) {
      throw new ClusterException(
          "the login plugin of the kubeconfig %s did not finish in %d s; log in with kubectl first"
              .formatted(
                  file.map(Path::toString)
                      .orElseGet(() -> String.join(":", Config.getKubeconfigFilenames())),
                  limit.toSeconds()),
          e);
    }
  }

  public static void impersonate(Config config, String user, List<String> groups) {
    config.getRequestConfig().setImpersonateUsername(user);
    config.getRequestConfig().setImpersonateGroups(groups.toArray(String[]::new));
  }

  /** Gives each request one attempt of at most this long. Zero means no limit. */
  public static void limit(Config config, Duration timeout) {
    config.setRequestTimeout((int) timeout.toMillis());
    if (timeout.isPositive()) {
      config.setConnectionTimeout((int) timeout.toMillis());
      config.setRequestRetryBackoffLimit(0);
    }
  }

  public static String address(Config config) {
    return config.getMasterUrl().replaceFirst("/$", "");
  }

  /** Says where the configuration came from, as in "the kubeconfig /home/a/.kube/config". */
  public static String name(Config config, Optional<Path> given) {
    if (config.getCurrentContext() == null) {
      return "the pod's service account";
    }
    return "the kubeconfig %s (context %s)"
        .formatted(
            given.map(Path::toString).orElseGet(() -> String.valueOf(config.getFile())),
            Excerpt.line(config.getCurrentContext().getName()));
  }

  public static Config load(Path file) {
    return adjusted(Config.fromKubeconfig(file.toFile()));
  }

  public static KubernetesClient client(Config config) {
    return new KubernetesClientBuilder().withConfig(config).build();
  }

  private static Optional<AuthInfo> user(Config config, Optional<TextFile> given) {
    NamedContext context = config.getCurrentContext();
    if (context == null) {
      return Optional.empty();
    }
    return given
        .or(
            () ->
                Optional.ofNullable(config.getFileWithAuthInfo())
                    .map(file -> TextFile.read(file.toPath())))
        .map(
            file ->
                new KubernetesSerialization()
                    .unmarshal(file.text(), io.fabric8.kubernetes.api.model.Config.class))
        .stream()
        .flatMap(kubeconfig -> kubeconfig.getUsers().stream())
        .filter(user -> Objects.equals(user.getName(), context.getContext().getUser()))
        .flatMap(user -> Stream.ofNullable(user.getUser()))
        .findFirst();
  }

  private static Config adjusted(Config config) {
    // With the default of ten retries, "connection refused" would take twenty seconds.
    config.setRequestRetryBackoffLimit(3);
    if (LOOPBACK.matcher(config.getMasterUrl()).matches()) {
      config.setHttpProxy(null);
      config.setHttpsProxy(null);
    }
    return config;
  }
}
