package dev.gputopo.operator.model;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A taint that keeps pods off a node, and that is meant to stay. */
public record Taint(String key, String value, String effect) {
  /**
   * Matches the keys of temporary taints: not ready, cordoned, starting up, or marked by an
   * autoscaler. These taints rule no node out.
   */
  private static final Pattern PASSING =
      Pattern.compile(
          """
          ^(?: node\\.kubernetes\\.io | node\\.cloudprovider\\.kubernetes\\.io | karpenter\\.sh
             | readiness\\.k8s\\.io | gputopo\\.dev | aws-node-termination-handler )/
          | ClusterAutoscaler | cluster-autoscaler
          | (?i: not-?ready | uninitiali[sz]ed | start-?up | starting | unregistered | node-termination )
          """,
          Pattern.COMMENTS);

  static List<Taint> lastingOn(JsonNode node) {
    return node.at("/spec/taints")
        .valueStream()
        .map(
            taint ->
                new Taint(
                    taint.path("key").asText().intern(),
                    taint.path("value").asText().intern(),
                    taint.path("effect").asText().intern()))
        .filter(
            taint ->
                !taint.effect().equals("PreferNoSchedule") && !PASSING.matcher(taint.key()).find())
        .collect(Collectors.toUnmodifiableList());
  }
}
