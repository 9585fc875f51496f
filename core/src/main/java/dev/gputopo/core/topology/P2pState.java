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

  /** Empty when there is no such pair, or when the pairs that are known do not settle it. */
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
