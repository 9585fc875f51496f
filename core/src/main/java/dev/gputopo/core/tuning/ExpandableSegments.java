package dev.gputopo.core.tuning;

import com.fasterxml.jackson.annotation.JsonProperty;

/** Which containers get PyTorch's expandable segments. */
public enum ExpandableSegments {
  /** Engines whose custom all-reduce is provably off. */
  @JsonProperty("Auto")
  AUTO,
  /** The engines of {@link #AUTO}, and also containers that show no engine. */
  @JsonProperty("Training")
  TRAINING,
  @JsonProperty("Never")
  NEVER
}
