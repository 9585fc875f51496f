package dev.gputopo.operator.mutation.apply;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.tuning.HcaList;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.operator.api.v1alpha1.ProfileValues;
import dev.gputopo.operator.mutation.plan.Plan;
import dev.gputopo.operator.mutation.pod.PodJson;

/**
 * Refuses a mutation that the API server would reject. The webhook's failure policy would not save
 * such a pod.
 */
final class PodLimits {
  /** Kubernetes' limit for all annotations, less room for what the binding may add. */
  private static final int MAX_ANNOTATION_BYTES = (256 << 10) - 4 * PodAnnotations.MAX_TEXT_LENGTH;

  /** etcd's default limit for one write, less room for the pod's status. */
  private static final int MAX_POD_BYTES = (1536 - 64) << 10;

  private PodLimits() {}

  static void check(Plan plan, PodJson pod) {
    long bytes =
        pod.annotations().entrySet().stream()
            .mapToLong(entry -> (entry.getKey() + entry.getValue()).getBytes(UTF_8).length)
            .sum();
    long growth =
        plan.applied().values().values().stream()
            .flatMap(values -> values.keySet().stream())
            .mapToLong(
                slot ->
                    slot.equals(Slot.IB_HCA)
                        ? HcaList.MAX_LENGTH
                        : slot.equals(Slot.CONF_FILE)
                            ? 2L
                                * ProfileValues.MAX_LENGTH
                                * plan.policy().options().variables().size()
                            : Slot.NAMED.contains(slot) ? 0 : ProfileValues.MAX_LENGTH)
            .sum();
    if (bytes + growth > MAX_ANNOTATION_BYTES) {
      throw new BadInputException(
          "its annotations leave no room under Kubernetes' limit of 256 KiB");
    }
    if (storedSize(pod.json()) + growth > MAX_POD_BYTES) {
      throw new BadInputException("it leaves no room under etcd's limit of 1.5 MiB");
    }
  }

  /** Estimates the size in Protocol Buffers, which store no field names. */
  private static long storedSize(JsonNode value) {
    long size = 2L + (value.isTextual() ? value.asText().length() : 0);
    for (JsonNode child : value) {
      size += storedSize(child);
    }
    return size;
  }
}
