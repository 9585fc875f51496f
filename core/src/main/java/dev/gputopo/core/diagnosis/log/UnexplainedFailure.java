package dev.gputopo.core.diagnosis.log;

import dev.gputopo.core.diagnosis.Evidence;
import dev.gputopo.core.diagnosis.JobContext;
import dev.gputopo.core.diagnosis.NotChecked;
import dev.gputopo.core.diagnosis.VariableChecks;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.tuning.AllocatorConf;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The usual causes of a failure that no line explains, each with the run that would tell. They are
 * no findings, as nothing shows them. Those that the input rules out are left out.
 */
final class UnexplainedFailure {
  /** Each overrides a choice that NCCL would make for the machine. */
  private static final List<String> OVERRIDES =
      List.of(
          "NCCL_TOPO_FILE",
          "NCCL_GRAPH_FILE",
          "NCCL_ALGO",
          "NCCL_PROTO",
          "NCCL_NET",
          "NCCL_NET_GDR_LEVEL",
          "NCCL_IB_GID_INDEX",
          "NCCL_BUFFSIZE");

  private static final Pattern HAS_NVLS = Pattern.compile("\\bG?[HB](?:[1238]00|20)\\b");

  private final LogScan scan;
  private final JobContext job;
  private final Map<String, String> variables;
  private final boolean hung;
  private final List<NotChecked> open = new ArrayList<>();

  private UnexplainedFailure(LogScan scan, JobContext job, Map<String, String> variables) {
    this.scan = scan;
    this.job = job;
    this.variables = variables;
    hung = scan.hang().isPresent();
  }

  /** {@code line} shows that the job failed or hung. */
  static List<NotChecked> of(
      LogScan scan, JobContext job, Map<String, String> variables, Evidence line) {
    var failure = new UnexplainedFailure(scan, job, variables);
    failure.open.add(
        new NotChecked(
            LogChecks.FIRST_CAUSE,
            "why the job failed or hung: line %d of %s shows that it did, but names no cause. The cause may be in another rank's log"
                .formatted(line.lineNumber(), line.source()),
            "NCCL_DEBUG=INFO TORCH_NCCL_DESYNC_DEBUG=1 COMMAND 2>&1 | tee job.log;"
                + " gputopo doctor --from job.log"));
    if (failure.hung || scan.matches.has(SignatureMatches.NCCL_ERROR) || scan.failure.remoteError) {
      failure.settings();
      failure.errorClass();
      failure.network();
      failure.insideTheNode();
    }
    if (failure.hung) {
      failure.program();
    }
    return failure.open;
  }

  private void settings() {
    List<String> set = OVERRIDES.stream().filter(this::isSet).toList();
    if (!set.isEmpty()) {
      open.add(
          new NotChecked(
              "overrides",
              "whether the job's %s fits every node. A cloud's image may also set it in /etc/nccl.conf"
                  .formatted(Excerpt.few(set)),
              set.stream().collect(Collectors.joining(" -u ", "env -u ", " COMMAND"))));
    }
    if (AllocatorConf.isExpandable(VariableChecks.allocator(variables))) {
      open.add(
          new NotChecked(
              "expandable-segments",
              "whether expandable_segments:True keeps the ranks from sharing GPU memory",
              "env -u PYTORCH_CUDA_ALLOC_CONF -u PYTORCH_HIP_ALLOC_CONF -u PYTORCH_ALLOC_CONF"
                  + " COMMAND"));
    }
  }

  private void errorClass() {
    FailureFacts facts = scan.failure;
    if (facts.systemError && job.multiGpu()) {
      open.add(
          new NotChecked(
              "shm-size",
              "whether /dev/shm is too small, which is the usual cause of NCCL's system error in a"
                  + " container. Its default there is 64 MB",
              "df -h /dev/shm"));
    }
    if (facts.cudaError) {
      open.add(
          new NotChecked(
              "gpu-memory-and-driver",
              "whether the GPUs have no memory left for NCCL, or the driver is older than the CUDA"
                  + " that NCCL was built with. Both give its CUDA error",
              "nvidia-smi"));
    }
    boolean usesCuMemHost =
        scan.environment.version("NCCL").filter(version -> !version.isBefore("2.24")).isPresent();
    if (facts.cudaError && usesCuMemHost && isOn("NCCL_CUMEM_HOST_ENABLE")) {
      open.add(
          new NotChecked(
              "cumem-host",
              "whether NCCL's cuMem host memory fails, as it does in a container without NUMA"
                  + " support",
              "NCCL_CUMEM_HOST_ENABLE=0 COMMAND"));
    }
    if (facts.invalidUsage || facts.guessedGpu) {
      open.add(
          new NotChecked(
              "gpu-of-each-rank",
              "whether each rank has a GPU of its own, and calls torch.cuda.set_device before its"
                  + " first collective",
              "nvidia-smi --query-compute-apps=gpu_bus_id,pid --format=csv"));
    }
  }

  private void network() {
    boolean mayBeSeveral = job.multiNode() || (scan.failure.systemError && !scan.nccl.any());
    if (mayBeSeveral && !scan.nccl.initialised) {
      open.add(
          new NotChecked(
              "socket-interface",
              isSet("NCCL_SOCKET_IFNAME")
                  ? "whether every node has the interface of NCCL_SOCKET_IFNAME=%s, and reaches the others on all its ports"
                      .formatted(Excerpt.line(variables.getOrDefault("NCCL_SOCKET_IFNAME", "")))
                  : "whether NCCL and Gloo chose an interface that reaches the other nodes on all"
                      + " ports. NCCL_SOCKET_IFNAME and GLOO_SOCKET_IFNAME name another",
              "ip -brief address"));
    }
    if (job.multiNode() && hung && scan.failure.engine) {
      open.add(
          new NotChecked(
              "host-address",
              "whether the address that the engine gives the other nodes reaches them. It is that"
                  + " of the default route, unless VLLM_HOST_IP or SGLANG_HOST_IP names another",
              "ip route show default"));
    }
    boolean overTcp = scan.nccl.usingSocket.any() || "1".equals(variables.get("NCCL_IB_DISABLE"));
    if (job.multiNode() && !overTcp) {
      open.add(
          new NotChecked(
              "rdma",
              "whether RDMA works between the nodes. If the job runs without it, check the GID"
                  + " index, the MTU and NCCL_IB_HCA",
              "NCCL_IB_DISABLE=1 COMMAND"));
    }
  }

  private void insideTheNode() {
    if (!job.multiGpu() || !(hung || scan.failure.cudaError)) {
      return;
    }
    Optional<NodeTopology> links = job.node().filter(node -> node.links() != null);
    Optional<Boolean> recentModel = scan.model(job).map(HAS_NVLS.asPredicate()::test);
    boolean mayUseNvls =
        links
            .map(node -> node.nvswitch() && recentModel.orElse(true))
            .orElse(recentModel.orElse(false));
    if ((mayUseNvls || scan.nccl.nvls) && isOn("NCCL_NVLS_ENABLE")) {
      open.add(
          new NotChecked(
              "nvls",
              "whether NVLS works. It fails or hangs after the fabric manager was restarted without"
                  + " a reset of the GPUs",
              "NCCL_NVLS_ENABLE=0 COMMAND"));
    }
    boolean usesPcie = links.map(P2pHangChecks::mayHang).orElse(true);
    boolean onlyShm = scan.nccl.viaShm.any() && !scan.nccl.viaP2p.any();
    if (hung && usesPcie && !onlyShm && VariableChecks.p2pOff(variables).isEmpty()) {
      open.add(
          new NotChecked(
              "p2p-hang",
              "whether P2P hangs, as it does over PCIe where ACS, an IOMMU or the driver breaks it",
              "NCCL_P2P_DISABLE=1 COMMAND"));
    }
  }

  private void program() {
    if (scan.failure.engine) {
      open.add(
          new NotChecked(
              "engine-all-reduce",
              "whether one of the engine's own all-reduce methods hangs",
              "VLLM_ALLREDUCE_USE_SYMM_MEM=0 VLLM_ALLREDUCE_USE_FLASHINFER=0 COMMAND"
                  + " --disable-custom-all-reduce"));
      open.add(
          new NotChecked(
              "cuda-graphs",
              "whether a collective hangs only inside a CUDA graph. SGLang's option is"
                  + " --disable-cuda-graph",
              "COMMAND --enforce-eager"));
    }
    open.add(
        new NotChecked(
            "stacks",
            "where each rank waits. One that waits elsewhere than the others took another path"
                + " through the program",
            "py-spy dump --native --pid PID | gputopo doctor --from -"));
  }

  private boolean isSet(String name) {
    return !variables.getOrDefault(name, "").isEmpty();
  }

  /** For a feature that NCCL uses unless its variable is 0. */
  private boolean isOn(String name) {
    return !"0".equals(variables.get(name));
  }
}
