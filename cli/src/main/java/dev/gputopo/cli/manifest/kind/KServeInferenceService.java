package dev.gputopo.cli.manifest.kind;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.text.Excerpt;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * KServe's InferenceService. A predictor has containers, or a model that a ServingRuntime serves.
 */
final class KServeInferenceService implements WorkloadKind {
  private static final String CONTAINER = "kserve-container";

  /**
   * The fields that can hold a model: {@code model}, and the older ones that are named for a
   * format.
   */
  private static final List<String> MODEL_FIELDS =
      List.of(
          "model",
          "huggingface",
          "triton",
          "pytorch",
          "tensorflow",
          "onnx",
          "sklearn",
          "xgboost",
          "lightgbm",
          "paddle",
          "pmml");

  private static final String[] CONTAINER_FIELDS = {
    "image", "command", "env", "envFrom", "resources", "volumeMounts", "securityContext"
  };
  private static final String[] POD_FIELDS = {
    "containers",
    "initContainers",
    "volumes",
    "nodeSelector",
    "affinity",
    "tolerations",
    "hostIPC",
    "hostNetwork",
    "schedulerName",
    "runtimeClassName",
    "securityContext",
    "resourceClaims"
  };

  @Override
  public boolean reads(String group, String kind) {
    return kind.equals("InferenceService")
        && Set.of("serving.kserve.io", "serving.kubeflow.org").contains(group);
  }

  @Override
  public List<PodTemplate> pods(JsonNode service, ObjectIndex others) {
    var pods = new ArrayList<PodTemplate>();
    for (String role : List.of("predictor", "transformer", "explainer")) {
      JsonNode component = service.path("spec").path(role);
      Optional<String> field = MODEL_FIELDS.stream().filter(component::hasNonNull).findFirst();
      if (component.has("workerSpec")) {
        throw new NoPreviewException(
            "the controller of this InferenceService works out the GPUs and commands of its head"
                + " and workers from workerSpec. Instead, "
                + WorkloadKinds.EXPLAIN_ITS_PODS);
      } else if (field.isPresent()) {
        pods.add(served(service, role, field.get(), others));
      } else if (component.has("containers")) {
        pods.add(
            PodTemplate.ofSpec(role, JsonMerge.pick(component, POD_FIELDS)).addMetadata(component));
      }
    }
    pods.forEach(pod -> pod.addMetadata(service.path("metadata")));
    return pods;
  }

  private static PodTemplate served(
      JsonNode service, String role, String field, ObjectIndex others) {
    JsonNode component = service.path("spec").path(role);
    JsonNode model = component.path(field);
    String format = model.at("/modelFormat/name").asText(field).toLowerCase(Locale.ROOT);
    String runtimeName = model.path("runtime").asText("kserve-" + format + "server");
    Optional<JsonNode> runtime =
        others
            .find(runtimeName, "ServingRuntime", "ClusterServingRuntime")
            .map(found -> found.path("spec"));

    PodTemplate pod =
        PodTemplate.ofSpec(role, JsonMerge.pick(runtime.orElseGet(JsonMerge::object), POD_FIELDS));
    ObjectNode container = pod.container(CONTAINER);
    if (runtime.isEmpty()) {
      assumeStockRuntime(service, pod, runtimeName, model);
    }
    JsonMerge.merge(container, JsonMerge.pick(model, CONTAINER_FIELDS));
    model.path("args").forEach(arg -> JsonMerge.arrayAt(container, "args").add(arg));
    JsonMerge.merge(pod.spec(), JsonMerge.pick(component, POD_FIELDS));
    if (runtime.isEmpty() && runtimeName.startsWith("kserve-")) {
      pod.mountShm(container, "");
    }
    return pod.addMetadata(component);
  }

  private static void assumeStockRuntime(
      JsonNode service, PodTemplate pod, String name, JsonNode model) {
    ObjectNode container = pod.container(CONTAINER);
    switch (name) {
      case "kserve-huggingfaceserver" -> container.put("image", "kserve/huggingfaceserver");
      case "kserve-vllmserver" -> {
        container.put("image", "vllm/vllm-openai");
        container.set(
            "command", JsonMerge.words("python", "-m", "vllm.entrypoints.openai.api_server"));
        container.set("args", JsonMerge.words("--model=/mnt/models"));
      }
      default -> {
        // With one GPU or none, the command makes no difference.
        if (model.has("runtime")
            && !model.has("command")
            && !name.startsWith("kserve-")
            && model
                .at("/resources/limits")
                .propertyStream()
                .noneMatch(KServeInferenceService::isOneGpu)) {
          throw NoPreviewException.needs(service, "the ServingRuntime " + Excerpt.of(name));
        }
        container.put("image", name);
      }
    }
    pod.approximate(
        service,
        "KServe's stock runtime for the model's format, as the ServingRuntime is not in the input");
  }

  private static boolean isOneGpu(Map.Entry<String, JsonNode> limit) {
    return limit.getKey().endsWith("/gpu") && limit.getValue().asInt() <= 1;
  }
}
