package dev.gputopo.core.tuning;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.gputopo.core.topology.P2pState;

/** What it takes for PCIe P2P to be used. Drivers advertise P2P that then hangs. */
public enum P2pTrust {
  @JsonProperty("Verified")
  VERIFIED,
  @JsonProperty("Reported")
  REPORTED,
  @JsonProperty("Never")
  NEVER;

  boolean trusts(P2pState state) {
    return switch (this) {
      case VERIFIED -> state == P2pState.VERIFIED;
      case REPORTED -> state != P2pState.NONE && state != P2pState.BROKEN;
      case NEVER -> false;
    };
  }
}
