package dev.gputopo.operator.policy;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.kubernetes.api.model.Condition;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the operator last made of a policy. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record PolicyStatus(
    @JsonPropertyDescription("The generation of the spec that this status describes.")
        long observedGeneration,
    @JsonPropertyDescription(
            "How many GPU nodes give each profile under this policy, to a pod with no override of"
                + " its own.")
        @Nullable Map<String, Integer> nodesByProfile,
    @JsonPropertyDescription("Ready, TopologyKnown, PcieP2PWithheld and PlacementSupported.")
        @Nullable List<Condition> conditions) {}
