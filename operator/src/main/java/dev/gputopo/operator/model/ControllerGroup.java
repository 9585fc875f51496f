package dev.gputopo.operator.model;

import java.util.Map;

/**
 * The multi-node job that a pod's controller or gang scheduler has put it in.
 *
 * @param identity the keys and values that all of the job's ranks share; empty for a pod that is in
 *     no job
 * @param size how many of the job's ranks are known to come from this pod's template; 0 where the
 *     pod does not say
 */
public record ControllerGroup(Map<String, String> identity, int size) {
  public static final ControllerGroup NONE = new ControllerGroup(Map.of(), 0);
}
