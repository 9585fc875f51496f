package dev.gputopo.operator.mutation;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.operator.mutation.apply.Change;
import dev.gputopo.operator.mutation.plan.Plan;
import dev.gputopo.operator.mutation.plan.PlanResult;
import java.util.List;

/**
 * A pod after both steps of admission, creation and binding.
 *
 * @param reason why the pod got these settings, or why it was left alone
 * @param decisions one for each tuned container
 */
public record Outcome(
    ObjectNode pod,
    PlanResult result,
    String reason,
    List<Decision> decisions,
    List<Change> changes,
    List<String> warnings) {
  public boolean isAudit() {
    return result.plan().filter(Plan::audit).isPresent();
  }
}
