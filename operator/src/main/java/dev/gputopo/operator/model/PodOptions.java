package dev.gputopo.operator.model;

import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.rule.UserVariables;
import java.util.List;
import java.util.Optional;

/**
 * What a pod's author asks for in its annotations.
 *
 * @param groupBy the label keys whose values identify the pod's group. An empty list means no group
 * @param warnings messages about annotations that are ignored
 */
public record PodOptions(
    boolean skip,
    Mode mode,
    UserVariables leaveAlone,
    Optional<List<String>> groupBy,
    List<String> warnings) {}
