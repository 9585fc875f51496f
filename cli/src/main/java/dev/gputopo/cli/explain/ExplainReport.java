package dev.gputopo.cli.explain;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.gputopo.cli.manifest.ManifestFiles;
import java.util.List;

/**
 * All that one run of {@code explain} found.
 *
 * @param first the first tuned pod, whose fields are the top level of the JSON
 * @param pods every previewed pod; empty where one file gave one pod for one node
 * @param notPreviewed a sentence for each object with GPUs whose pods are not known
 * @param errors a sentence for each file or object that cannot be read
 */
public record ExplainReport(
    @JsonUnwrapped Explanation first,
    @JsonInclude(JsonInclude.Include.NON_EMPTY) List<Explanation> pods,
    @JsonInclude(JsonInclude.Include.NON_EMPTY) List<String> notPreviewed,
    @JsonInclude(JsonInclude.Include.NON_EMPTY) List<String> errors) {

  /**
   * Builds the report. With {@code alwaysList}, {@code pods} is filled even for a single pod, so
   * that scripts can rely on it.
   */
  public static ExplainReport of(List<Explanation> all, ManifestFiles input, boolean alwaysList) {
    Explanation first =
        all.stream()
            .filter(one -> !one.decisions().isEmpty())
            .findFirst()
            .or(() -> all.stream().findFirst())
            .orElseGet(Explanation::none);
    return new ExplainReport(
        first,
        all.size() > 1 || alwaysList ? all : List.of(),
        input.notPreviewed(),
        input.errors());
  }
}
