package dev.gputopo.core.engine;

import java.util.Optional;
import java.util.regex.Pattern;

/** vLLM in Ray's actors: Ray Serve LLM, Ray Data, or a worker of a multi-node vLLM. */
final class RayServe extends EmbeddedVllm {
  private static final Pattern IMAGE = Pattern.compile("(?:.*/)?ray-llm(?:[:@][^/]*)?");

  @Override
  public String id() {
    return "ray-serve";
  }

  @Override
  public String displayName() {
    return "Ray";
  }

  @Override
  public boolean isEmbeddedIn(ContainerSpec container) {
    return IMAGE.matcher(container.image()).matches()
        || container.commandLine().contains("ray.serve.llm")
        || (KnownPrograms.startsRay(container.commandLine())
            && Engines.namedIn(container.image())
                .filter(EngineSpec::readsVllmVariables)
                .isPresent());
  }

  @Override
  public Optional<String> embeddedFlagStep() {
    return Optional.of(
        "set disable_custom_all_reduce: true in the application's engine_kwargs, or give the flag"
            + " to the vllm command that uses this worker");
  }
}
