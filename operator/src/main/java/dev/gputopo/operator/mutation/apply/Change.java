package dev.gputopo.operator.mutation.apply;

import org.jspecify.annotations.Nullable;

/**
 * One thing that tuning did to a pod.
 *
 * @param before the old value, or null if the change is an addition
 */
public record Change(String path, @Nullable String before, String after, String reason) {}
