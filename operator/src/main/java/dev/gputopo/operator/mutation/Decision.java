package dev.gputopo.operator.mutation;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.gputopo.core.tuning.Profile;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one container gets, or under an auditing policy would get, as {@code explain} prints it.
 *
 * @param pool the policy's node pool that the node is in
 * @param env the injected variables, as the process sees them
 * @param argv command and args, with variable references expanded where the manifest gives their
 *     values
 * @param envReasons why each variable has its value
 * @param unreached a sentence for each needed setting that may not reach the process
 */
public record Decision(
    String container,
    int gpus,
    String policy,
    Profile profile,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable String pool,
    Map<String, String> env,
    List<String> argv,
    String reason,
    Map<String, String> envReasons,
    List<String> unreached) {}
