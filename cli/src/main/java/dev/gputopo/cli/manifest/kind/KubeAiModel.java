package dev.gputopo.cli.manifest.kind;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** KubeAI's Model, which names an engine and a resource profile in place of a pod template. */
final class KubeAiModel implements WorkloadKind {
  /** Matches a resource profile and its count, as in {@code nvidia-gpu-l4:2}. */
  private static final Pattern PROFILE = Pattern.compile("(.+):(\\d{1,4})");

  @Override
  public boolean reads(String group, String kind) {
    return group.equals("kubeai.org") && kind.equals("Model");
  }

  @Override
  public List<PodTemplate> pods(JsonNode model, ObjectIndex others) {
    JsonNode spec = model.path("spec");
    String engine = spec.path("engine").asText();
    ObjectNode server =
        JsonMerge.object()
            .put("name", "server")
            .put("image", spec.path("image").asText(engine.toLowerCase(Locale.ROOT)));
    ArrayNode args = server.putArray("args");
    if (engine.equals("VLLM")) {
      server.set("command", JsonMerge.words("python3", "-m", "vllm.entrypoints.openai.api_server"));
      args.add("--model=" + spec.path("url").asText().replaceFirst("^hf://", ""));
    }
    spec.path("args").forEach(args::add);
    spec.path("env")
        .forEachEntry(
            (name, value) ->
                JsonMerge.arrayAt(server, "env")
                    .addObject()
                    .put("name", name)
                    .put("value", value.asText()));
    JsonMerge.merge(server, JsonMerge.pick(spec, "envFrom"));

    Matcher profile = PROFILE.matcher(spec.path("resourceProfile").asText());
    String assumption = "that its resource profile has no GPU";
    if (profile.matches() && !profile.group(1).matches(".*(cpu|tpu).*")) {
      String resource = profile.group(1).startsWith("amd") ? "amd.com/gpu" : "nvidia.com/gpu";
      server
          .putObject("resources")
          .putObject("limits")
          .put(resource, Integer.parseInt(profile.group(2)));
      assumption = "that one unit of its resource profile is one " + resource;
    }
    PodTemplate pod = PodTemplate.ofContainer("spec", server);
    pod.mountShm(pod.container("server"), "");
    return List.of(pod.approximate(model, assumption));
  }
}
