package dev.gputopo.operator.installation;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Whether this process is the one that writes statuses and cliques. */
public final class Leadership {
  private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
  private volatile boolean held;

  public boolean isHeld() {
    return held;
  }

  /**
   * Runs the listener each time this process becomes the leader, so that it can catch up on the
   * work that it skipped until then.
   */
  public void onGain(Runnable listener) {
    listeners.add(listener);
  }

  public void gain() {
    held = true;
    listeners.forEach(Runnable::run);
  }

  public void lose() {
    held = false;
  }
}
