package dev.gputopo.agent.source;

import dev.gputopo.core.capture.facts.Facts;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Keeps each PCIe link's reading from when it was last under load. An idle GPU may drop lanes, so
 * its narrow link proves nothing, and the {@code degraded} label would otherwise follow the load.
 */
public final class LinkUnderLoad {
  private static final Pattern LEADING_NUMBER = Pattern.compile("\\d{1,3}");

  private record Reading(String speed, int width) {
    int speedRank() {
      Matcher number = LEADING_NUMBER.matcher(speed);
      return number.lookingAt() ? Integer.parseInt(number.group()) : 0;
    }
  }

  private final String speedName;
  private final String widthName;
  private final String maxWidthName;
  private final Map<String, Reading> byBusId = new HashMap<>();

  /**
   * Takes the names of the facts that hold a link's speed, width and maximum width. The speed is a
   * generation, or starts with a number of GT/s.
   */
  public LinkUnderLoad(String speedName, String widthName, String maxWidthName) {
    this.speedName = speedName;
    this.widthName = widthName;
    this.maxWidthName = maxWidthName;
  }

  /** Replaces an idle and narrow reading in these facts by the one that was kept. */
  public void restore(String busId, Facts link) {
    Optional<String> speed = link.text(speedName);
    Optional<Integer> width = link.within(widthName, 1, 32);
    if (speed.isEmpty() || width.isEmpty()) {
      return;
    }
    var now = new Reading(speed.get(), width.get());
    Reading kept = byBusId.getOrDefault(busId, now);
    if (now.speedRank() >= kept.speedRank() || now.width() > kept.width()) {
      byBusId.put(busId, now);
    } else if (!link.is(maxWidthName, now.width())) {
      link.put(speedName, kept.speed());
      link.put(widthName, kept.width());
    }
  }
}
