package dev.gputopo.diagnosis.facts;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.hardware.RecentFaults;
import dev.gputopo.operator.model.NodeInfo;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A Node of a cluster, apart from its topology.
 *
 * @param kernel its release, or empty
 */
public record NodeFacts(NodeInfo info, String kernel, RecentFaults faults) {
  /**
   * Returns the driver's version from the labels of NVIDIA's GPU Feature Discovery or AMD's node
   * labeller, or empty text without them.
   */
  public String driver() {
    Map<String, String> labels = info.labels();
    return Stream.of("nvidia.com/cuda.driver-version.full", "amd.com/gpu.driver-version")
        .flatMap(key -> Stream.ofNullable(labels.get(key)))
        .findFirst()
        .orElseGet(
            () ->
                Stream.of("major", "minor", "rev")
                    .flatMap(
                        part -> Stream.ofNullable(labels.get("nvidia.com/cuda.driver." + part)))
                    .collect(joining(".")));
  }
}
