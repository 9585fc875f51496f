package dev.gputopo.diagnosis.result;

import dev.gputopo.core.text.Excerpt;
import java.util.ArrayList;
import java.util.List;

/**
 * The lines of a log that show a finding.
 *
 * @param line the first of them, shortened and without control characters
 * @param source the file or container that holds that line
 * @param count how many lines say the same
 */
public record Evidence(
    String line,
    String source,
    long lineNumber,
    long count,
    List<Integer> ranks,
    List<String> pods,
    List<String> hosts) {
  /**
   * Returns text such as "rank 1 in pod train-1 on gpu7", or empty text if the lines name no rank,
   * pod or host.
   */
  public String subject() {
    var parts = new ArrayList<String>();
    if (!ranks.isEmpty()) {
      parts.add(ranks(ranks));
    }
    if (!pods.isEmpty()) {
      parts.add((parts.isEmpty() ? "" : "in ") + named("pod", pods));
    }
    // In Kubernetes a process's host name is usually its pod's name.
    List<String> others = hosts.stream().filter(host -> !pods.contains(host)).toList();
    if (!others.isEmpty()) {
      parts.add(parts.isEmpty() ? named("host", others) : "on " + Excerpt.few(others));
    }
    return String.join(" ", parts);
  }

  /** Returns text such as "rank 1" or "ranks 1, 2". */
  public static String ranks(List<Integer> numbers) {
    return named("rank", numbers.stream().map(String::valueOf).toList());
  }

  public static String named(String noun, List<String> names) {
    return noun + (names.size() == 1 ? " " : "s ") + Excerpt.few(names);
  }
}
