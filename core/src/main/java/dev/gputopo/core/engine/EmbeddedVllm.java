package dev.gputopo.core.engine;

import java.util.Optional;

/**
 * vLLM inside another program, where no option can be appended. This class stands for a user's own
 * Python program, which is recognised only by the annotation. Its subclasses are the known host
 * programs.
 */
class EmbeddedVllm implements EngineSpec {
  private static final OwnAllReduce FUSED =
      new OwnAllReduce(
          Vllm.FUSED.name(),
          Vllm.FUSED.turnedOff(),
          "set pass_config.fuse_allreduce_rms to false in its compilation_config, and then list"
              + " GPUTOPO_ENGINE_FLAG in gputopo.dev/leave-alone",
          true);

  @Override
  public String id() {
    return "vllm-embedded";
  }

  @Override
  public String displayName() {
    return "the program";
  }

  @Override
  public Optional<String> embeddedFlagStep() {
    return Optional.of("pass disable_custom_all_reduce=True where it creates the engine");
  }

  @Override
  public final boolean readsVllmVariables() {
    return true;
  }

  @Override
  public final Optional<OwnAllReduce> ownAllReduce() {
    return Optional.of(FUSED);
  }
}
