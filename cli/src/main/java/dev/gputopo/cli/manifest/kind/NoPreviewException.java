package dev.gputopo.cli.manifest.kind;

import com.fasterxml.jackson.databind.JsonNode;

/** An object that asks for GPUs, and whose pods cannot be worked out from the input. */
public final class NoPreviewException extends RuntimeException {
  NoPreviewException(String message) {
    super(message);
  }

  /** Returns the exception for an object that builds on another one, which the input lacks. */
  static NoPreviewException needs(JsonNode object, String other) {
    return new NoPreviewException(
        "the controller of this %s builds its pods from %s. Add that with -f, or %s"
            .formatted(object.path("kind").asText(), other, WorkloadKinds.EXPLAIN_ITS_PODS));
  }
}
