package dev.gputopo.cli.explain;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.operator.mutation.Decision;
import dev.gputopo.operator.mutation.apply.Change;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one pod would get on one node.
 *
 * @param node the node's name, or the capture's; empty for this machine
 * @param ruledOut why the pod would not land on that node; set only in a preview on several nodes
 * @param advice doctor's findings about the manifest itself, each with its next step
 * @param notes what was assumed about the pod's controller
 * @param problems the id of each check that {@code --strict} fails on, apart from the warnings
 */
public record Explanation(
    String source,
    String file,
    String node,
    String shape,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable String ruledOut,
    ObjectNode pod,
    String reason,
    List<Decision> decisions,
    List<Change> changes,
    List<String> warnings,
    List<String> advice,
    List<String> notes,
    List<String> problems,
    @JsonIgnore boolean hasGpus,
    @JsonIgnore boolean audit) {

  /** Returns the placeholder for the top level of a report that has no pod. */
  static Explanation none() {
    return new Explanation(
        "",
        "",
        "",
        "",
        null,
        JsonNodeFactory.instance.objectNode(),
        "no pod was previewed",
        List.of(),
        List.of(),
        List.of(),
        List.of(),
        List.of(),
        List.of(),
        false,
        false);
  }

  public List<String> unreached() {
    return decisions.stream().flatMap(decision -> decision.unreached().stream()).toList();
  }

  Explanation withWarning(String warning) {
    return new Explanation(
        source,
        file,
        node,
        shape,
        ruledOut,
        pod,
        reason,
        decisions,
        changes,
        Stream.concat(Stream.of(warning), warnings.stream()).toList(),
        advice,
        notes,
        problems,
        hasGpus,
        audit);
  }
}
