package dev.gputopo.core.topology;

import java.util.Optional;
import java.util.Set;

/** Peer-to-peer access over all the pairs of a node that NVLink does not join. */
public enum P2pState implements LowerCaseNamed {
  NONE,
  PARTIAL,
  REPORTED,
  VERIFIED,
  BROKEN;

  /**
   * Combines the statuses of the pairs without NVLink. Returns empty if there is no such pair, or
   * if the known pairs do not decide the state.
   */
  static Optional<P2pState> of(Set<P2pStatus> statuses) {
    boolean offered = statuses.contains(P2pStatus.OK) || statuses.contains(P2pStatus.PASS);
    if (statuses.contains(P2pStatus.FAIL)) {
      return Optional.of(BROKEN);
    }
    if (offered && statuses.contains(P2pStatus.NO)) {
      return Optional.of(PARTIAL);
    }
    if (statuses.isEmpty() || statuses.contains(P2pStatus.UNKNOWN)) {
      return Optional.empty();
    }
    if (!offered) {
      return Optional.of(NONE);
    }
    return Optional.of(statuses.contains(P2pStatus.OK) ? REPORTED : VERIFIED);
  }
}
