package dev.gputopo.diagnosis.read.log;

import dev.gputopo.core.hardware.FaultKind;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/**
 * Reads the faults that {@code nvidia-smi -q} shows, by the names that {@link FaultKind} has for
 * them.
 */
public final class SmiFaultReader {
  private static final int MAX_GPUS = 256;

  /** One GPU's section. */
  public static final class Section {
    public final String busId;
    public final Map<FaultKind, Occurrences> faults = new EnumMap<>(FaultKind.class);

    /**
     * The present clock of its multiprocessors in MHz, and then others, of which the highest is its
     * maximum.
     */
    public final List<Integer> clocks = new ArrayList<>();

    private boolean idle;

    private Section(String busId) {
      this.busId = busId;
    }
  }

  public final List<Section> gpus = new ArrayList<>(List.of(new Section("")));

  List<LineRule> rules() {
    var rules = new ArrayList<LineRule>();
    rules.add(
        new LineRule(
            "GPU 0000\\p{XDigit}{4}:\\p{XDigit}{2}:\\p{XDigit}{2}\\.\\d$",
            (_, match) -> {
              if (gpus.size() < MAX_GPUS) {
                gpus.add(new Section(match.group().substring(4)));
              }
            }));
    rules.add(new LineRule("Idle : Active$", (_, _) -> gpus.getLast().idle = true));
    rules.add(
        new LineRule(
            "SM : (\\d{2,4}) MHz$",
            (_, match) -> {
              if (gpus.getLast().clocks.size() < 4) {
                gpus.getLast().clocks.add(Integer.valueOf(match.group(1)));
              }
            }));
    for (FaultKind kind : FaultKind.values()) {
      kind.smiLine()
          .ifPresent(
              regex ->
                  rules.add(
                      new LineRule(
                          regex,
                          (line, match) -> {
                            if (!gpus.getLast().idle || kind != FaultKind.SOFTWARE_THERMAL) {
                              gpus.getLast()
                                  .faults
                                  .putIfAbsent(kind, Occurrences.of(line, match.start()));
                            }
                          })));
    }
    return rules;
  }
}
