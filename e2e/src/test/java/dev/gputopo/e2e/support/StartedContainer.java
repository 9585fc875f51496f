package dev.gputopo.e2e.support;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Pod;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What a kubelet would start a pod's container with, worked out apart from the product's code. The
 * lines of NCCL's file count as variables.
 */
public record StartedContainer(String profile, Map<String, String> env, String argv) {
  private static final String PLAIN = "max_split_size_mb:512";

  /** What {@link ApiTest#vllm} should get. */
  public static final StartedContainer NVLINK = vllm("nvlink", "0", "NVL", PLAIN, "--dtype=auto");

  public static final StartedContainer PARTIAL =
      vllm("nvlink-partial", "0", "NVL", PLAIN, "--dtype=auto");
  public static final StartedContainer NO_P2P =
      vllm("no-p2p", "1", "", "expandable_segments:True," + PLAIN, "--disable-custom-all-reduce");
  public static final StartedContainer UNKNOWN = vllm("unknown", "0", "", "", "--dtype=auto");

  /** Before its binding, in a fleet whose nodes differ. It has only what they all need. */
  public static final StartedContainer WAITING = vllm("unknown", "0", "", PLAIN, "--dtype=auto");

  /** With the switches of a pod whose every possible node lacks trusted P2P. */
  public StartedContainer withVllmSwitches() {
    var more = new HashMap<>(env);
    more.put("VLLM_ALLREDUCE_USE_SYMM_MEM", "0");
    more.put("VLLM_ALLREDUCE_USE_FLASHINFER", "0");
    return new StartedContainer(profile, more, argv);
  }

  public static StartedContainer pcieP2p(String level) {
    return vllm("pcie-p2p", "0", level, PLAIN, "--dtype=auto");
  }

  private static StartedContainer vllm(
      String profile, String disable, String level, String allocator, String argument) {
    return new StartedContainer(
        profile,
        Map.of(
            "NCCL_P2P_DISABLE",
            disable,
            "NCCL_P2P_LEVEL",
            level,
            "PYTORCH_CUDA_ALLOC_CONF",
            allocator,
            "GPUTOPO_ENGINE_FLAG",
            argument),
        "vllm serve model " + argument);
  }

  public static StartedContainer from(Pod pod) {
    var container = pod.getSpec().getContainers().getFirst();
    Map<String, String> annotations = pod.getMetadata().getAnnotations();
    var env = new HashMap<String, String>();
    for (var entry : container.getEnv()) {
      if (entry.getValueFrom() != null && entry.getValueFrom().getSecretKeyRef() != null) {
        // Only a real kubelet reads Secrets.
        continue;
      }
      String value =
          entry.getValueFrom() == null
              ? entry.getValue()
              : annotations.getOrDefault(
                  entry.getValueFrom().getFieldRef().getFieldPath().replaceAll(".*\\['|'\\]", ""),
                  "");
      assertThat(env.put(entry.getName(), value)).as("a second %s", entry.getName()).isNull();
    }
    if (!env.getOrDefault("NCCL_CONF_FILE", "").isEmpty()) {
      annotations
          .getOrDefault("gputopo.dev/" + container.getName() + ".nccl-conf", "")
          .lines()
          .map(line -> line.split("=", 2))
          .forEach(line -> env.putIfAbsent(line[0], line[1]));
    }
    String argv =
        Stream.concat(container.getCommand().stream(), container.getArgs().stream())
            .collect(joining(" "));
    for (var variable : env.entrySet()) {
      argv = argv.replace("$(" + variable.getKey() + ")", variable.getValue());
    }
    return new StartedContainer(annotations.get("gputopo.dev/profile"), env, argv);
  }
}
