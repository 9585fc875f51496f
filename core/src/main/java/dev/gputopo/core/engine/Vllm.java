package dev.gputopo.core.engine;

import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** vLLM's own server. */
record Vllm() implements EngineSpec {
  /** The official image, under any registry, tag or digest. */
  private static final Pattern SERVER_IMAGE =
      Pattern.compile("(?:.*/)?vllm-openai(?:-rocm)?(?:[:@][^/]*)?");

  private static final Pattern IMAGE =
      Pattern.compile("(?:.*/)?vllm(?:-openai(?:-rocm)?)?(?:[:@][^/]*)?");

  private static final Map<String, EngineCommand.Kind> MODULES =
      Map.of(
          "vllm.entrypoints.openai.api_server",
          EngineCommand.Kind.MODULE,
          "vllm.entrypoints.api_server",
          EngineCommand.Kind.MODULE,
          "vllm.entrypoints.grpc_server",
          EngineCommand.Kind.MODULE,
          "vllm.entrypoints.cli.main",
          EngineCommand.Kind.SERVE,
          "dynamo.vllm",
          EngineCommand.Kind.DYNAMO);

  /**
   * The options that neither share GPU memory with another process nor register it with a device.
   * Each release adds options that do, so only these full names count as safe.
   */
  private static final Set<String> SAFE_WITH_EXPANDABLE_SEGMENTS =
      Set.of(
          """
          --model --served-model-name --revision --code-revision --tokenizer --tokenizer-mode --tokenizer-revision
          --trust-remote-code --download-dir --hf-token --hf-overrides --dtype --seed --task --runner --convert
          --quantization -q --kv-cache-dtype --max-model-len --generation-config --override-generation-config
          --tensor-parallel-size -tp --pipeline-parallel-size -pp --disable-custom-all-reduce --enforce-eager
          --gpu-memory-utilization --block-size --swap-space --max-num-seqs --max-num-batched-tokens --max-logprobs
          --enable-prefix-caching --no-enable-prefix-caching --enable-chunked-prefill --no-enable-chunked-prefill
          --async-scheduling --limit-mm-per-prompt --chat-template --chat-template-content-format
          --enable-auto-tool-choice --tool-call-parser --reasoning-parser --host --port --api-key --root-path
          --allowed-origins --ssl-keyfile --ssl-certfile --ssl-ca-certs --uvicorn-log-level --max-log-len
          --disable-log-requests --enable-log-requests --disable-log-stats --disable-uvicorn-access-log
          --enable-prompt-tokens-details --otlp-traces-endpoint
          """
              .split("\\s+"));

  /**
   * The fused all-reduce is a compiler pass, so options that disable the compiler also turn it off.
   */
  static final OwnAllReduce FUSED =
      new OwnAllReduce(
          "vLLM's fused all-reduce",
          Pattern.compile(
              "(?i)fuse[_-]allreduce[_-]rms\\W{1,8}false|--enforce[_-]eager|\\s-O ?0\\b"),
          "if its release has that pass, add --compilation-config"
              + " '{\"pass_config\":{\"fuse_allreduce_rms\":false}}'",
          true);

  @Override
  public String id() {
    return "vllm";
  }

  @Override
  public String displayName() {
    return "vLLM";
  }

  @Override
  public Optional<String> program() {
    return Optional.of("vllm");
  }

  @Override
  public Map<String, EngineCommand.Kind> modules() {
    return MODULES;
  }

  @Override
  public boolean isOwnImage(String image) {
    return IMAGE.matcher(image).matches();
  }

  @Override
  public boolean isEntrypointOf(String image) {
    return SERVER_IMAGE.matcher(image).matches();
  }

  @Override
  public boolean readsVllmVariables() {
    return true;
  }

  @Override
  public boolean toleratesExpandableSegments(EngineOptions options) {
    return options.given().stream()
        .allMatch(option -> SAFE_WITH_EXPANDABLE_SEGMENTS.contains(option.name()));
  }

  @Override
  public Optional<OwnAllReduce> ownAllReduce() {
    return Optional.of(FUSED);
  }
}
