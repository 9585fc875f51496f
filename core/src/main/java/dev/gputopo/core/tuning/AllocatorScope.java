package dev.gputopo.core.tuning;

import com.fasterxml.jackson.annotation.JsonProperty;

/** Which containers get the allocator's split limit. */
public enum AllocatorScope {
  /**
   * Only engines get the limit, unless the policy sets its own size. Then all containers get it.
   */
  @JsonProperty("Auto")
  AUTO,
  @JsonProperty("Engines")
  ENGINES,
  @JsonProperty("All")
  ALL
}
