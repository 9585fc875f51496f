package dev.gputopo.cli.pods;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.gputopo.operator.mutation.drift.PodDrift;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What {@code pods} prints.
 *
 * @param counts the number of pods in each state
 * @param audits one for each policy that audits pods
 * @param preview with {@code --policy}, what the given policies would change
 */
public record PodsReport(
    List<PodRow> pods,
    Map<String, Long> counts,
    List<ChangeSummary> audits,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable ChangeSummary preview) {

  /**
   * Builds the report. {@code previewed} has the names of the policies of {@code --policy}, and is
   * empty without that option.
   */
  public static PodsReport of(List<PodRow> pods, List<String> previewed) {
    var counts = new LinkedHashMap<String, Long>();
    for (PodDrift.State state : PodDrift.State.values()) {
      counts.put(state.text(), pods.stream().filter(pod -> pod.state() == state).count());
    }
    if (!previewed.isEmpty()) {
      return new PodsReport(
          pods, counts, List.of(), ChangeSummary.of(String.join(", ", previewed), pods));
    }
    var audited = new TreeMap<String, List<PodRow>>();
    pods.stream()
        .filter(pod -> pod.state() == PodDrift.State.AUDITED && pod.policy() != null)
        .forEach(pod -> audited.computeIfAbsent(pod.policy(), _ -> new ArrayList<>()).add(pod));
    return new PodsReport(
        pods,
        counts,
        audited.entrySet().stream()
            .map(entry -> ChangeSummary.of(entry.getKey(), entry.getValue()))
            .toList(),
        null);
  }
}
