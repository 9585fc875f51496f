package dev.gputopo.operator.admission;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.Keys;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** The annotations that tell people what was decided for a whole pod. */
final class PodReport {
  static final int MAX_LENGTH = 2048;

  private PodReport() {}

  static Map<String, String> annotations(
      List<Decision> decisions, List<String> remarks, boolean audit) {
    Decision largest = Collections.max(decisions, Comparator.comparingInt(Decision::gpus));
    String reasons = perContainer(decisions, Decision::reason);
    String reason = Stream.concat(Stream.of(reasons), remarks.stream()).collect(joining("; "));
    var annotations = new LinkedHashMap<String, String>();
    annotations.put(Keys.PROFILE, largest.profile().text());
    annotations.put(
        Keys.REASON, shortened(audit ? "audit only, nothing was changed: " + reason : reason));
    if (audit) {
      annotations.put(Keys.AUDIT, shortened(perContainer(decisions, PodReport::assignments)));
    }
    return annotations;
  }

  private static String assignments(Decision decision) {
    return decision.env().entrySet().stream()
        .map(e -> e.getKey() + "=" + e.getValue())
        .collect(joining(" "));
  }

  private static String perContainer(List<Decision> decisions, Function<Decision, String> text) {
    return decisions.size() == 1
        ? text.apply(decisions.getFirst())
        : decisions.stream()
            .map(decision -> decision.container() + ": " + text.apply(decision))
            .collect(joining(" | "));
  }

  private static String shortened(String text) {
    return text.length() <= MAX_LENGTH ? text : text.substring(0, MAX_LENGTH - 3) + "...";
  }
}
