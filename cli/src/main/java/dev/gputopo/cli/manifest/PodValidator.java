package dev.gputopo.cli.manifest;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.mutation.pod.ContainerJson;
import dev.gputopo.operator.mutation.pod.PodJson;
import io.fabric8.kubernetes.api.model.Pod;

/** Checks the types in a pod from a file, as the API server would. */
final class PodValidator {
  // The mapper is shared, as it takes far longer to learn the Pod class than to read a pod.
  private static final JsonMapper MAPPER =
      JsonMapper.builder().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES).build();

  private PodValidator() {}

  static void check(ObjectNode pod) {
    try {
      MAPPER.treeToValue(pod, Pod.class);
    } catch (JsonMappingException e) {
      String path =
          e.getPath().stream()
              .map(
                  step ->
                      step.getFieldName() == null
                          ? "[" + step.getIndex() + "]"
                          : "." + step.getFieldName())
              .collect(joining());
      throw new BadInputException("the pod's " + path + " has the wrong type", e);
    } catch (JsonProcessingException e) {
      throw new BadInputException("not a valid pod: " + e.getOriginalMessage(), e);
    }
    if (pod.at("/spec/containers").isEmpty()) {
      throw new BadInputException("the pod has no spec.containers");
    }
    for (ContainerJson container : new PodJson(pod).containers()) {
      JsonNode resources = container.json().path("resources");
      boolean asks =
          resources.path("requests").has(NodeInfo.GPU_RESOURCE)
              || resources.path("limits").has(NodeInfo.GPU_RESOURCE);
      if (asks
          && container.gpus() == 0
          && !resources.path("limits").path(NodeInfo.GPU_RESOURCE).asText().equals("0")) {
        throw new BadInputException(
            "container %s needs a whole number as its limit for %s"
                .formatted(Excerpt.of(container.name()), NodeInfo.GPU_RESOURCE));
      }
    }
  }
}
