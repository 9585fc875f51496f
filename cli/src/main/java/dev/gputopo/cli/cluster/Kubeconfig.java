package dev.gputopo.cli.cluster;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import java.nio.file.Path;
import java.util.regex.Pattern;

/** Finds the cluster as kubectl does. */
public final class Kubeconfig {
  private static final Pattern LOOPBACK =
      Pattern.compile("https?://(?:localhost|127[\\d.]+|\\[::1\\])(?:[:/].*)?");

  private Kubeconfig() {}

  /** From KUBECONFIG, ~/.kube/config or the pod's service account. */
  public static Config load() {
    Config config;
    try {
      config = Config.autoConfigure(null);
    } catch (RuntimeException e) {
      throw new ClusterException(
          "cannot read the kubeconfig: "
              + String.valueOf(e.getMessage()).lines().findFirst().orElse(""),
          e);
    }
    // The library would go on to guess a host name.
    if (config.getCurrentContext() == null && System.getenv("KUBERNETES_SERVICE_HOST") == null) {
      throw new ClusterException(
          "no cluster is configured: set KUBECONFIG to a file with a current context");
    }
    return adjusted(config);
  }

  public static Config load(Path file) {
    return adjusted(Config.fromKubeconfig(file.toFile()));
  }

  public static KubernetesClient client(Config config) {
    return new KubernetesClientBuilder().withConfig(config).build();
  }

  /** The name goes into a URL path, so it must be no more than a name. */
  public static String nodeName(String name) {
    if (!name.matches("[a-z0-9][a-z0-9.-]{0,252}")) {
      throw new BadInputException(Excerpt.of(name) + " is not a valid node name");
    }
    return name;
  }

  private static Config adjusted(Config config) {
    // The default of ten keeps a person waiting twenty seconds for "connection refused".
    config.setRequestRetryBackoffLimit(3);
    if (LOOPBACK.matcher(config.getMasterUrl()).matches()) {
      config.setHttpProxy(null);
      config.setHttpsProxy(null);
    }
    return config;
  }
}
