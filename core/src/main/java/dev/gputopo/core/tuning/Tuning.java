package dev.gputopo.core.tuning;

/**
 * One row of the tuning table, filled in.
 *
 * @param p2pLevel empty for NCCL's default
 * @param customAllReduce false when the engine should be told to turn it off
 */
public record Tuning(Profile profile, String p2pLevel, boolean customAllReduce, String reason) {
  public boolean p2pDisabled() {
    return profile == Profile.NO_P2P;
  }
}
