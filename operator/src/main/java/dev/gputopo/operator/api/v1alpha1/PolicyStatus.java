package dev.gputopo.operator.api.v1alpha1;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.kubernetes.api.model.Condition;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The status that the operator last computed for a policy. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record PolicyStatus(
    @JsonPropertyDescription("The generation of the spec that this status describes.")
        long observedGeneration,
    @JsonPropertyDescription(
            "How many GPU nodes give each profile under this policy, to a pod with no override of"
                + " its own.")
        @Nullable Map<String, Integer> nodesByProfile,
    @JsonPropertyDescription("How many GPU nodes are in each of spec.nodePools, where it has any.")
        @Nullable Map<String, Integer> nodesByPool,
    @JsonPropertyDescription(
            "The pods that this policy was picked for, that have a node and have not ended.")
        @Nullable Pods pods,
    @JsonPropertyDescription(
            "Ready, TopologyKnown, PcieP2PWithheld, PlacementSupported and Shadowed; with node"
                + " pools, also NodePoolsMatched and NodePoolsAgree.")
        @Nullable List<Condition> conditions) {

  /** Counts of pods. */
  public record Pods(
      @JsonPropertyDescription("Those that got their node's settings.") int tuned,
      @JsonPropertyDescription("Those that have a node, and did not get them.") int missed,
      @JsonPropertyDescription(
              "Those that would get other settings today, or whose ranks disagree. They are never"
                  + " restarted.")
          int outdated,
      @JsonPropertyDescription("Those that were only audited.") int audited) {}
}
