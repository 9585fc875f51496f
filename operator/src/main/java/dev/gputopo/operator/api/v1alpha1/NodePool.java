package dev.gputopo.operator.api.v1alpha1;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A set of nodes chosen by label, and the variables that pods get on them. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@ValidationRule(
    value = "!has(self.env) || self.env.all(name, name.matches('" + ProfileValues.NAME + "'))",
    message = ProfileValues.NAME_RULE)
@ValidationRule(
    value =
        "!has(self.env) || !self.env.exists(name, name.matches('" + ProfileValues.RESERVED + "'))",
    message = ProfileValues.RESERVED_RULE)
public record NodePool(
    @JsonPropertyDescription("The pool's name, for messages and the status.")
        @Required
        @Size(max = 63)
        @Pattern("^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?$")
        String name,
    @JsonPropertyDescription("The pool's nodes, by label. Empty selects all.") @Required
        Selector nodeSelector,
    @JsonPropertyDescription("Variables for pods on these nodes. They win over spec.env.")
        @Size(max = 32)
        @Nullable Map<String, @Pattern(ProfileValues.VALUE) String> env) {

  public static final String UNIQUE_RULE = "every node pool needs a name of its own";
  public static final String DEFAULT_RULE =
      "only an NCCL variable can be left unset, so a pool's other variables need a default in"
          + " spec.env";

  public Map<String, String> variables() {
    return requireNonNullElse(env, Map.of());
  }
}
