package dev.gputopo.operator.mutation.pod;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.operator.model.ContainerModel;
import dev.gputopo.operator.view.ReferenceKind;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The devices that a container gets through DRA. */
final class Claims {
  private Claims() {}

  /** Adds to {@code problems} why a claim could not be read. */
  static List<ContainerModel.DeviceRequest> of(
      PodJson pod, ContainerJson container, ReferenceReader reader, List<String> problems) {
    JsonNode uses = container.json().at("/resources/claims");
    if (uses.isEmpty()) {
      return List.of();
    }
    var declared = new HashMap<String, JsonNode>();
    pod.json()
        .at("/spec/resourceClaims")
        .forEach(claim -> declared.put(claim.path("name").asText(), claim));
    // A container may name a whole claim and one of its requests too.
    var requests = new LinkedHashMap<String, JsonNode>();
    for (JsonNode use : uses) {
      JsonNode claim = declared.getOrDefault(use.path("name").asText(), use);
      boolean fromTemplate = claim.hasNonNull("resourceClaimTemplateName");
      ReferenceReader.Answer answer =
          fromTemplate
              ? reader.get(
                  ReferenceKind.CLAIM_TEMPLATE, claim.path("resourceClaimTemplateName").asText())
              : reader.get(ReferenceKind.CLAIM, claim.path("resourceClaimName").asText());
      if (answer.object().isEmpty()) {
        problems.add(answer.problem());
      }
      String wanted = use.path("request").asText("");
      answer.object().stream()
          .flatMap(
              object ->
                  object
                      .at(fromTemplate ? "/spec/spec/devices/requests" : "/spec/devices/requests")
                      .valueStream())
          .filter(request -> wanted.isEmpty() || wanted.equals(request.path("name").asText()))
          .forEach(
              request ->
                  requests.put(
                      use.path("name").asText() + "/" + request.path("name").asText(), request));
    }
    return requests.values().stream().flatMap(Claims::devices).toList();
  }

  /**
   * Returns the devices of one request. In v1beta1 the request itself has the fields that later
   * versions have under {@code exactly}.
   */
  private static Stream<ContainerModel.DeviceRequest> devices(JsonNode request) {
    List<JsonNode> alternatives =
        request.path("firstAvailable").isEmpty()
            ? List.of(request.has("exactly") ? request.path("exactly") : request)
            : request.path("firstAvailable").valueStream().toList();
    Map<String, List<JsonNode>> byClass =
        alternatives.stream()
            .filter(choice -> !choice.path("adminAccess").asBoolean())
            .collect(
                Collectors.groupingBy(
                    choice -> choice.path("deviceClassName").asText(),
                    TreeMap::new,
                    Collectors.toList()));
    return byClass.entrySet().stream()
        .map(
            entry ->
                new ContainerModel.DeviceRequest(
                    ContainerModel.Source.DRA,
                    entry.getKey(),
                    byClass.size() > 1
                        ? 0
                        : entry.getValue().stream()
                            .mapToInt(choice -> count(choice, 1))
                            .min()
                            .orElseThrow(),
                    entry.getValue().stream()
                        .mapToInt(choice -> count(choice, NodeTopology.MAX_GPUS))
                        .max()
                        .orElseThrow()));
  }

  private static int count(JsonNode choice, int forAll) {
    return choice.path("allocationMode").asText().equals("All")
        ? forAll
        : Math.clamp(choice.path("count").asLong(1), 0, NodeTopology.MAX_GPUS);
  }
}
