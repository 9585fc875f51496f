package dev.gputopo.cli.manifest.kind;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;

/** How one project's controllers turn their objects into pods. */
interface WorkloadKind {
  /**
   * Returns whether this reader handles the API group and kind. The group is empty if the object
   * has no {@code apiVersion}.
   */
  boolean reads(String group, String kind);

  /**
   * Returns the object's pods.
   *
   * @throws NoPreviewException if they depend on something that the input lacks
   */
  List<PodTemplate> pods(JsonNode object, ObjectIndex others);
}
