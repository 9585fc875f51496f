package dev.gputopo.core.tuning;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.gputopo.core.topology.P2pState;

/**
 * The evidence that is needed before PCIe P2P is used. Drivers can advertise P2P that then hangs.
 */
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
