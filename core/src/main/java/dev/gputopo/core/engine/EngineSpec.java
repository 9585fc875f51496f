package dev.gputopo.core.engine;

import java.util.Map;
import java.util.Optional;

/**
 * How one inference engine is recognised, and how each setting reaches it. To add an engine,
 * implement this and add a line to {@link Engines}.
 */
public interface EngineSpec {
  /** Its value in the {@code gputopo.dev/engine} annotation. */
  String id();

  /** Its name in a message. */
  String displayName();

  /** The program whose {@code serve} subcommand starts its server. */
  default Optional<String> program() {
    return Optional.empty();
  }

  /** The modules that {@code python -m} runs it with. */
  default Map<String, EngineCommand.Kind> modules() {
    return Map.of();
  }

  /** Whether the image is the engine's own, so that any launcher in it probably starts it. */
  default boolean isOwnImage(String image) {
    return false;
  }

  /** Whether the image's entrypoint is the server, which then takes the container's args. */
  default boolean isEntrypointOf(String image) {
    return false;
  }

  /** Why a command of this engine might exit on the flag. Empty where it is known to take it. */
  default Optional<Launch.Unsure> whyFlagIsUnsafe(
      EngineCommand.Kind kind, EngineOptions options, boolean annotated) {
    return Optional.empty();
  }

  /** Whether the container runs this engine inside another program. */
  default boolean isEmbeddedIn(ContainerSpec container) {
    return false;
  }

  /** For an embedded engine, how its user turns custom all-reduce off. */
  default Optional<String> embeddedFlagStep() {
    return Optional.empty();
  }

  /** A variable that an embedded engine parses as more options. */
  default Optional<String> passThroughVariable() {
    return Optional.empty();
  }

  /** Whether this image is known to read {@link #passThroughVariable}. */
  default boolean readsPassThrough(String image) {
    return passThroughVariable().isPresent();
  }

  /** Whether it is vLLM or runs vLLM, and so reads the {@code VLLM_*} variables. */
  default boolean readsVllmVariables() {
    return false;
  }

  /** Whether expandable segments are safe beside these options, once custom all-reduce is off. */
  default boolean toleratesExpandableSegments(EngineOptions options) {
    return false;
  }

  /** Its all-reduce that uses P2P whatever the flag and NCCL's variables say, if it has one. */
  default Optional<OwnAllReduce> ownAllReduce() {
    return Optional.empty();
  }

  /** For an engine that has no flag: whether this command line starts it. */
  default boolean isStartedBy(String commandLine) {
    return false;
  }

  /** Whether the annotation may name it, and so ask for the flag. */
  default boolean hasFlag() {
    return true;
  }

  /** Whether its all-reduce across nodes needs the allocator and the flag as its user set them. */
  default boolean managesAllReduceAcrossNodes() {
    return false;
  }

  /** Whether it turns NVLS and cuMem off where their variables are absent. */
  default boolean turnsOffNvlsAndCuMem() {
    return false;
  }
}
