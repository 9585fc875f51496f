package dev.gputopo.operator.policy;

import static java.util.Objects.requireNonNull;

import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The generated CRD, as packaged with this release. */
public final class PolicyCrd {
  public static final String FILE = "gputopologypolicies.gputopo.dev-v1.yml";

  private PolicyCrd() {}

  public static CustomResourceDefinition load() {
    try (InputStream in = PolicyCrd.class.getResourceAsStream("/META-INF/fabric8/" + FILE)) {
      return new KubernetesSerialization()
          .unmarshal(requireNonNull(in, FILE), CustomResourceDefinition.class);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Never replaces one that is there: it may be a newer release's. */
  public static void installIfAbsent(KubernetesClient client) {
    var crd = client.resource(load());
    if (crd.get() == null) {
      crd.create();
    }
    crd.waitUntilCondition(PolicyCrd::isEstablished, 30, TimeUnit.SECONDS);
  }

  private static boolean isEstablished(@Nullable CustomResourceDefinition crd) {
    return crd != null
        && crd.getStatus() != null
        && Stream.ofNullable(crd.getStatus().getConditions())
            .flatMap(List::stream)
            .anyMatch(
                condition ->
                    condition.getType().equals("Established")
                        && condition.getStatus().equals("True"));
  }
}
