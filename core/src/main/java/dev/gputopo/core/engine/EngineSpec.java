package dev.gputopo.core.engine;

import java.util.Map;
import java.util.Optional;

/**
 * How one inference engine is recognised, and how each setting reaches it. To add an engine,
 * implement this and add a line to {@link Engines}.
 */
public interface EngineSpec {
  /** Returns the engine's value in the {@code gputopo.dev/engine} annotation. */
  String id();

  /** Returns the engine's name for messages. */
  String displayName();

  /** Returns the program whose {@code serve} subcommand starts the engine's server. */
  default Optional<String> program() {
    return Optional.empty();
  }

  /** Returns the modules that start the engine under {@code python -m}. */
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

  /**
   * Returns how the user turns custom all-reduce off in an embedded engine. Other engines return
   * empty.
   */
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

  /**
   * Returns the engine's all-reduce that uses P2P regardless of the flag and NCCL's variables, if
   * it has one.
   */
  default Optional<OwnAllReduce> ownAllReduce() {
    return Optional.empty();
  }

  /** For an engine that has no flag: whether this command line starts it. */
  default boolean isStartedBy(String commandLine) {
    return false;
  }

  /**
   * Whether the engine has the all-reduce flag. Only such an engine may be named in the annotation.
   */
  default boolean hasFlag() {
    return true;
  }

  /**
   * Whether the engine's multi-node all-reduce needs the allocator and the flag to stay as the user
   * set them.
   */
  default boolean managesAllReduceAcrossNodes() {
    return false;
  }

  /** Whether the engine turns NVLS and cuMem off when their variables are unset. */
  default boolean turnsOffNvlsAndCuMem() {
    return false;
  }
}
