package dev.gputopo.core.diagnosis;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Vendor;
import dev.gputopo.core.tuning.AllocatorConf;
import dev.gputopo.core.tuning.Variables;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Judges a job's environment variables, whether they come from a pod, a manifest or a report. */
public final class VariableChecks {
  /** The names that are worth showing and judging, as a regular expression. */
  public static final String NAMES =
      "(?:NC{1,3}L{1,2}|RCCL|GLOO|HSA|TORCH_NCCL|VLLM_ALLREDUCE|VLLM_DISABLE|VLLM_SKIP)_[A-Z0-9_]{1,64}|PYTORCH_(?:CUDA_|HIP_)?ALLOC_CONF";

  /** Bridges, tunnels and the host's ends of pods' links, which other nodes cannot reach. */
  public static final String LOCAL_INTERFACES =
      "docker\\d*|virbr\\d*|br-\\w{12}|veth\\w{7,8}|cali\\w{11}|lxc\\w{12}|ip6tnl0|kube-ipvs0|nodelocaldns";

  public static final String P2P_DISABLED = "p2p-disabled";

  public static final Pattern RDNA4 = Pattern.compile("gfx12\\d\\d|R9[67]00|RX 90[67]0");

  private final Map<String, String> variables;
  private final JobContext job;
  private final List<Diagnosis> found = new ArrayList<>();

  private VariableChecks(Map<String, String> variables, JobContext job) {
    this.variables = variables;
    this.job = job;
  }

  /** An empty value counts as unset, as it does for NCCL. */
  public static List<Diagnosis> of(Map<String, String> given, JobContext job) {
    var variables = new TreeMap<>(given);
    variables.values().removeIf(String::isEmpty);
    variables.keySet().removeIf(name -> !name.matches(NAMES));
    var checks = new VariableChecks(variables, job);
    job.node().ifPresent(checks::onNode);
    checks.localTransports();
    checks.found.addAll(NetworkVariableChecks.of(variables, job));
    variables.forEach(
        (name, value) ->
            ValueChecks.of(name, value, job.node().map(NodeTopology::vendor))
                .ifPresent(checks.found::add));
    return List.copyOf(checks.found);
  }

  /** The setting that turns P2P off, as NAME=VALUE, if there is one. */
  public static Optional<String> p2pOff(Map<String, String> variables) {
    return Stream.of(
            Map.entry(Variables.P2P_DISABLE, "1"),
            Map.entry(Variables.P2P_LEVEL, "LOC"),
            Map.entry(Variables.P2P_LEVEL, "0"))
        .filter(setting -> setting.getValue().equals(variables.get(setting.getKey())))
        .map(setting -> setting.getKey() + "=" + setting.getValue())
        .findFirst();
  }

  /** The allocator's setting. PyTorch reads the first of its three names that exists. */
  public static String allocator(Map<String, String> variables) {
    return Variables.ALLOCATOR_NAMES.stream()
        .flatMap(name -> Stream.ofNullable(variables.get(name)))
        .findFirst()
        .orElse("");
  }

  private void onNode(NodeTopology node) {
    boolean usesLinks =
        (job.multiGpu() && node.paths().pairs().anyMatch(node::linked))
            || ((job.multiGpu() || job.multiNode()) && node.inReadyClique());
    p2pOff(variables)
        .filter(_ -> usesLinks)
        .ifPresent(
            setting ->
                found.add(
                    Diagnosis.problem(
                        P2P_DISABLED,
                        "%s turns off the node's %s, so its GPUs exchange data through host memory"
                            .formatted(
                                setting, node.nvswitch() ? "NVSwitch" : LinkSummary.linkName(node)),
                        "Remove the variable; gputopo sets it on the nodes that need it")));
    if (node.inReadyClique() && "0".equals(variables.get(Variables.CUMEM))) {
      found.add(
          Diagnosis.problemIf(
              job.multiNode(),
              "cumem-disabled",
              Variables.CUMEM + "=0 also turns multi-node NVLink off",
              job.multiNode() ? "Remove the variable" : "Remove it if the job spans nodes"));
    }
    forcedAlgorithm(node);
    if (node.wsl2() && AllocatorConf.isExpandable(allocator(variables))) {
      found.add(
          Diagnosis.problem(
              "expandable-segments-wsl2",
              "expandable_segments:True crashes under WSL2 with drivers before R615",
              "Remove that item from the allocator's variable"));
    }
    if (node.vendor() == Vendor.AMD
        && AllocatorConf.isExpandable(allocator(variables))
        && LinkSummary.model(node).filter(RDNA4.asPredicate()).isPresent()) {
      found.add(
          Diagnosis.problem(
              "expandable-segments-rocm",
              "expandable_segments:True hangs, or gives NaN, under ROCm on RDNA 4 Radeon cards",
              "Remove that item from the allocator's variable"));
    }
  }

  private void forcedAlgorithm(NodeTopology node) {
    String algorithm = variables.getOrDefault("NCCL_ALGO", "");
    boolean hasNoSwitch = node.links() != null && node.gpus().size() > 2 && !node.nvswitch();
    if (algorithm.matches("(?i)NVLS(?:Tree)?(?:,NVLS(?:Tree)?)?")
        && (hasNoSwitch || "0".equals(variables.get("NCCL_NVLS_ENABLE")))) {
      found.add(
          Diagnosis.problem(
              "forced-algorithm",
              "NCCL_ALGO=%s allows only NVLS, which needs an NVSwitch and NCCL_NVLS_ENABLE left on"
                  .formatted(Excerpt.line(algorithm)),
              "Remove NCCL_ALGO, and let NCCL choose"));
    }
    if ("LL128".equalsIgnoreCase(variables.get("NCCL_PROTO"))
        && node.links() != null
        && node.unlinkedPairs().findAny().isPresent()) {
      found.add(
          Diagnosis.problem(
              "forced-algorithm",
              "NCCL_PROTO=LL128 forces a protocol that can corrupt data between GPUs without"
                  + " NVLink",
              "Remove NCCL_PROTO, and let NCCL choose"));
    }
  }

  private void localTransports() {
    if (job.multiGpu()
        && "1".equals(variables.get("NCCL_SHM_DISABLE"))
        && p2pOff(variables).isPresent()) {
      found.add(
          Diagnosis.problem(
              "shm-disabled",
              "P2P is off and NCCL_SHM_DISABLE=1, so GPUs of one node talk through the network"
                  + " stack",
              "Remove NCCL_SHM_DISABLE, and give the container a larger /dev/shm if it needs one"));
    }
  }
}
