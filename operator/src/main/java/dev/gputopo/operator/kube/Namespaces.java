package dev.gputopo.operator.kube;

import java.util.List;
import java.util.Map;

/** Facts about namespaces that hold in every cluster. */
public final class Namespaces {
  public static final String NAME_LABEL = "kubernetes.io/metadata.name";

  /**
   * The webhooks are not called for these namespaces, so that they can never slow the control
   * plane's pods.
   */
  public static final List<String> EXCLUDED = List.of("kube-system", "kube-node-lease");

  private Namespaces() {}

  public static Map<String, String> labelsOfNew(String namespace) {
    return Map.of(NAME_LABEL, namespace);
  }
}
