package dev.gputopo.e2e.support;

import java.time.Duration;

/** The sizes that {@code scripts/test --full} raises. */
public final class Sizes {
  public static final boolean FULL = Boolean.getBoolean("gputopo.full");
  public static final int SCRIPTS = Integer.getInteger("gputopo.scripts", FULL ? 400 : 200);
  public static final int LARGE_PODS = FULL ? 430 : 160;
  public static final Duration BETWEEN_PODS = Duration.ofMillis(FULL ? 100 : 250);

  private Sizes() {}
}
