package dev.gputopo.operator.cache;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;

/**
 * What an informer stores in place of a Pod or a Node: the object's key and version, and one small
 * value. Labels and annotations are kept only if the value has them.
 *
 * @param namespace empty for a cluster-scoped object
 */
record SlimResource<T>(String namespace, String name, String resourceVersion, T value)
    implements HasMetadata {
  static SlimResource<ObjectNode> of(ObjectNode object) {
    return new SlimResource<>(
        object.path("metadata").path("namespace").asText().intern(),
        object.path("metadata").path("name").asText(),
        object.path("metadata").path("resourceVersion").asText(),
        object);
  }

  /** The key that the informer's store gives an object. */
  static String key(String namespace, String name) {
    return namespace.isEmpty() ? name : namespace + "/" + name;
  }

  String key() {
    return key(namespace, name);
  }

  <U> SlimResource<U> with(U other) {
    return new SlimResource<>(namespace, name, resourceVersion, other);
  }

  /**
   * Builds the metadata on each call, because even an empty {@code ObjectMeta} is larger than this
   * record.
   */
  @Override
  public ObjectMeta getMetadata() {
    var metadata = new ObjectMeta();
    metadata.setNamespace(namespace);
    metadata.setName(name);
    metadata.setResourceVersion(resourceVersion);
    return metadata;
  }

  @Override
  public void setMetadata(ObjectMeta metadata) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void setApiVersion(String version) {
    throw new UnsupportedOperationException();
  }
}
