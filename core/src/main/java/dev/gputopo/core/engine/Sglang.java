package dev.gputopo.core.engine;

import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * SGLang's server. It gets no expandable segments: its vision models pass tensors between processes
 * by CUDA IPC, which then needs a system call that a container may not make.
 */
record Sglang() implements EngineSpec {
  private static final Pattern IMAGE = Pattern.compile("(?:.*/)?sglang(?:[:@][^/]*)?");

  /** Options that the parser for language models has, and the one for diffusion models lacks. */
  private static final Pattern LANGUAGE_MODEL_OPTION =
      Pattern.compile(
          "--(?:dtype|context-length|mem-fraction-static|chunked-prefill-size|kv-cache-dtype"
              + "|max-(?:running-requests|total-tokens|prefill-tokens)|page-size|schedule-policy"
              + "|(?:tool-call|reasoning)-parser|chat-template|speculative-.*|grammar-backend"
              + "|disable-radix-cache|enable-dp-attention|enable-hierarchical-cache|is-embedding"
              + "|(?:no-)?disable-custom-all-reduce)");

  private static final Map<String, EngineCommand.Kind> MODULES =
      Map.of(
          "sglang.launch_server", EngineCommand.Kind.MODULE,
          "dynamo.sglang", EngineCommand.Kind.DYNAMO);

  private static final String FUSION_OFF = "--enforce-disable-flashinfer-allreduce-fusion";
  private static final OwnAllReduce FUSED =
      new OwnAllReduce(
          "SGLang's fused all-reduce, which it turns on for some models,",
          Pattern.compile(FUSION_OFF),
          "if its release has that option, add " + FUSION_OFF,
          true);

  @Override
  public String id() {
    return "sglang";
  }

  @Override
  public String displayName() {
    return "SGLang";
  }

  @Override
  public Optional<String> program() {
    return Optional.of("sglang");
  }

  @Override
  public Map<String, EngineCommand.Kind> modules() {
    return MODULES;
  }

  @Override
  public boolean isOwnImage(String image) {
    return IMAGE.matcher(image).matches();
  }

  /** {@code sglang serve} picks its parser from the model's files, which admission cannot see. */
  @Override
  public Optional<Launch.Unsure> whyFlagIsUnsafe(
      EngineCommand.Kind kind, EngineOptions options, boolean annotated) {
    if (kind != EngineCommand.Kind.SERVE) {
      return Optional.empty();
    }
    String modelType =
        options.given().stream()
            .filter(option -> option.name().equals("--model-type"))
            .map(EngineOptions.Given::value)
            .reduce("", (_, later) -> later);
    if (modelType.equals("diffusion")) {
      return Optional.of(
          new Launch.Unsure(
              "SGLang's diffusion server exits on any option that it does not know",
              "if the job hangs, run it on NVLink nodes, or list GPUTOPO_ENGINE_FLAG in"
                  + " gputopo.dev/leave-alone to accept this"));
    }
    return annotated || modelType.equals("llm") || options.has(LANGUAGE_MODEL_OPTION)
        ? Optional.empty()
        : Optional.of(
            new Launch.Unsure(
                "`sglang serve` may start a diffusion server, which exits on the flag",
                "for a language model, annotate the pod with gputopo.dev/engine: sglang"));
  }

  /** SGLang's multi-node kernel needs expandable segments and custom all-reduce together. */
  @Override
  public boolean managesAllReduceAcrossNodes() {
    return true;
  }

  @Override
  public Optional<OwnAllReduce> ownAllReduce() {
    return Optional.of(FUSED);
  }

  @Override
  public boolean turnsOffNvlsAndCuMem() {
    return true;
  }
}
