package dev.gputopo.diagnosis.check;

import dev.gputopo.core.hardware.GpuModel;
import dev.gputopo.diagnosis.catalogue.Catalogue;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.read.log.LineKind;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Judges the conditions of the catalogue. {@code not} before one turns it round.
 *
 * <ul>
 *   <li>{@code multi-node}, {@code multi-gpu}, {@code failure}, {@code hang}, {@code rdna4}, and
 *       {@code pod} where a pod's spec is known
 *   <li>{@code saw ID...}: a line matched one of these entries. {@code line KIND}: a {@link
 *       LineKind}
 *   <li>{@code set REGEX} matches a NAME=VALUE of the job's, and {@code model REGEX} part of the
 *       GPUs' name
 *   <li>{@code version PROGRAM FROM BEFORE}: the release of NCCL, PyTorch or the driver
 * </ul>
 */
public final class Conditions {
  private Conditions() {}

  public static boolean hold(List<String> conditions, JobFacts facts) {
    return conditions.stream().allMatch(condition -> holds(condition, facts));
  }

  private static boolean holds(String condition, JobFacts facts) {
    List<String> words = List.of(condition.split(" ", -1));
    String rest = String.join(" ", words.subList(1, words.size()));
    LogFacts logs = facts.logs();
    return switch (words.getFirst()) {
      case "not" -> !holds(rest, facts);
      case "multi-node" -> facts.spansNodes();
      case "multi-gpu" -> facts.multiGpu();
      case "failure" -> logs.failed() || logs.hang().isPresent();
      case "hang" -> logs.hang().isPresent();
      case "rdna4" -> facts.model().filter(GpuModel::isRdna4).isPresent();
      case "pod" -> !facts.ranks().isEmpty();
      case "saw" ->
          words.stream().skip(1).map(Catalogue::finding).anyMatch(entry -> logs.saw(entry.key()));
      case "line" -> logs.has(LineKind.valueOf(rest));
      case "set" -> facts.environment().firstOf(rest).isPresent();
      case "model" -> facts.model().filter(Pattern.compile(rest).asPredicate()).isPresent();
      case "version" -> logs.hasVersion(words.get(1), words.get(2), words.get(3));
      default -> throw new IllegalArgumentException("no such condition: " + condition);
    };
  }
}
