package dev.gputopo.core.engine;

import java.util.Optional;
import java.util.regex.Pattern;

/** TensorRT-LLM's server. It has no flag, so its command is never changed. */
record TensorRtLlm() implements EngineSpec {
  private static final Pattern SERVER =
      Pattern.compile(
          "\\btrtllm-serve\\b|\\bdynamo\\.trtllm\\b|\\btensorrt_llm\\.commands\\.serve\\b");
  private static final OwnAllReduce ALL_REDUCE =
      new OwnAllReduce(
          "TensorRT-LLM's own all-reduce",
          Pattern.compile("allreduce_strategy\\W{1,4}NCCL\\b"),
          "put allreduce_strategy: NCCL in its options file, and then list GPUTOPO_ENGINE_FLAG in"
              + " gputopo.dev/leave-alone",
          false);

  @Override
  public String id() {
    return "trtllm";
  }

  @Override
  public String displayName() {
    return "TensorRT-LLM";
  }

  @Override
  public boolean isStartedBy(String commandLine) {
    return SERVER.matcher(commandLine).find();
  }

  @Override
  public boolean hasFlag() {
    return false;
  }

  @Override
  public Optional<OwnAllReduce> ownAllReduce() {
    return Optional.of(ALL_REDUCE);
  }
}
