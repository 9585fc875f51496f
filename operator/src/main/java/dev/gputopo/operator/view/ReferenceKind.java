package dev.gputopo.operator.view;

import java.util.stream.Stream;

/** The kinds of object that admission reads for a pod. A Secret is not one. */
public enum ReferenceKind {
  CONFIG_MAP("ConfigMap", "", "v1", "namespaces/%s/configmaps/%s"),
  CLAIM(
      "ResourceClaim", "resource.k8s.io", "v1 v1beta2 v1beta1", "namespaces/%s/resourceclaims/%s"),
  CLAIM_TEMPLATE(
      "ResourceClaimTemplate",
      "resource.k8s.io",
      "v1 v1beta2 v1beta1",
      "namespaces/%s/resourceclaimtemplates/%s"),
  /**
   * Reads the whole list, and ignores the name. A DeviceClass can provide an extended resource only
   * in clusters that serve v1.
   */
  DEVICE_CLASSES("DeviceClassList", "resource.k8s.io", "v1", "deviceclasses?limit=100"),
  POD_GROUP(
      "PodGroup",
      "scheduling.k8s.io",
      "v1 v1beta1 v1alpha3 v1alpha2",
      "namespaces/%s/podgroups/%s"),
  VOLCANO_POD_GROUP("PodGroup", "scheduling.volcano.sh", "v1beta1", "namespaces/%s/podgroups/%s");

  public final String kind;
  private final String group;
  private final String versions;
  private final String path;

  ReferenceKind(String kind, String group, String versions, String path) {
    this.kind = kind;
    this.group = group;
    this.versions = versions;
    this.path = path;
  }

  /**
   * Returns the API paths to try, newest version first, with {@code %s} for the namespace and the
   * name.
   */
  public Stream<String> paths() {
    return Stream.of(versions.split(" "))
        .map(
            version -> (group.isEmpty() ? "/api/" : "/apis/" + group + "/") + version + "/" + path);
  }
}
