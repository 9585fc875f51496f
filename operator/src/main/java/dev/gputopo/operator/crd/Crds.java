package dev.gputopo.operator.crd;

import static java.util.Objects.requireNonNull;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.apiextensions.v1.JSONSchemaProps;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Loads a resource's CRD, and puts it in a cluster. */
public final class Crds {
  private static final Logger LOG = LoggerFactory.getLogger(Crds.class);

  private Crds() {}

  public static String fileOf(Class<? extends HasMetadata> type) {
    return HasMetadata.getFullResourceName(type) + "-v1.yml";
  }

  public static CustomResourceDefinition load(Class<? extends HasMetadata> type) {
    try (InputStream in = Crds.class.getResourceAsStream("/META-INF/fabric8/" + fileOf(type))) {
      return new KubernetesSerialization()
          .unmarshal(requireNonNull(in, fileOf(type)), CustomResourceDefinition.class);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static JSONSchemaProps schemaOf(CustomResourceDefinition crd) {
    return crd.getSpec().getVersions().getFirst().getSchema().getOpenAPIV3Schema();
  }

  /**
   * Creates the CRD, or updates the installed one if that only adds fields. An installed CRD with a
   * field that this release lacks is from a newer release, and is kept.
   */
  public static void install(KubernetesClient client, Class<? extends HasMetadata> type) {
    CustomResourceDefinition ours = load(type);
    var resource = client.resource(ours);
    CustomResourceDefinition installed = resource.get();
    if (installed == null) {
      resource.create();
    } else if (isOlder(installed, ours)) {
      installed.getSpec().setVersions(ours.getSpec().getVersions());
      try {
        client.resource(installed).update();
      } catch (KubernetesClientException e) {
        LOG.warn(
            "the CRD {} is of an earlier release; apply k8s/crds/ ({})",
            ours.getMetadata().getName(),
            e.getMessage());
      }
    }
    resource.waitUntilCondition(Crds::isEstablished, 30, TimeUnit.SECONDS);
  }

  /**
   * Applies this release's CRD, even if only a description has changed, unless the installed one is
   * newer. Returns a line that says what was done.
   */
  public static String upgrade(KubernetesClient client, Class<? extends HasMetadata> type) {
    CustomResourceDefinition ours = load(type);
    var resource = client.resource(ours);
    CustomResourceDefinition installed = resource.get();
    if (installed != null && isNewer(installed, ours)) {
      return ours.getMetadata().getName() + ": kept, as it has fields that this release lacks";
    }
    // The field manager is "helm", because with any other, Helm 4 would report a conflict at the
    // next install.
    resource.fieldManager("helm").forceConflicts().serverSideApply();
    resource.waitUntilCondition(Crds::isEstablished, 30, TimeUnit.SECONDS);
    return ours.getMetadata().getName() + ": applied";
  }

  private static boolean isOlder(
      CustomResourceDefinition installed, CustomResourceDefinition ours) {
    return !isNewer(installed, ours) && isNewer(ours, installed);
  }

  /**
   * Whether {@code one} has more versions than {@code other}, or a field that {@code other} lacks.
   * Replacing such a CRD would drop fields from the objects that users have stored.
   */
  private static boolean isNewer(CustomResourceDefinition one, CustomResourceDefinition other) {
    Set<String> otherFields = fields("", schemaOf(other)).collect(Collectors.toSet());
    return one.getSpec().getVersions().size() > other.getSpec().getVersions().size()
        || !fields("", schemaOf(one)).allMatch(otherFields::contains);
  }

  private static Stream<String> fields(String path, JSONSchemaProps schema) {
    Stream<JSONSchemaProps> elements =
        Stream.concat(
            Stream.ofNullable(schema.getItems())
                .flatMap(items -> Stream.ofNullable(items.getSchema())),
            Stream.ofNullable(schema.getAdditionalProperties())
                .flatMap(values -> Stream.ofNullable(values.getSchema())));
    return Stream.of(
            Stream.of(path),
            schema.getProperties().entrySet().stream()
                .flatMap(field -> fields(path + "." + field.getKey(), field.getValue())),
            elements.flatMap(element -> fields(path + "[]", element)))
        .flatMap(paths -> paths);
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
