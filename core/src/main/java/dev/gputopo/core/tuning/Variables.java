package dev.gputopo.core.tuning;

import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.topology.NcclSetting;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** The environment variables that gputopo reads or sets. */
public final class Variables {
  public static final String P2P_DISABLE = NcclSetting.P2P_DISABLE;
  public static final String P2P_LEVEL = NcclSetting.P2P_LEVEL;
  public static final String ALLOCATOR = "PYTORCH_CUDA_ALLOC_CONF";
  public static final String ENGINE_FLAG = "GPUTOPO_ENGINE_FLAG";
  public static final String MNNVL = "NCCL_MNNVL_ENABLE";
  public static final String CUMEM = NcclSetting.CUMEM_ENABLE;
  public static final String IB_HCA = "NCCL_IB_HCA";
  public static final String CONF_FILE = "NCCL_CONF_FILE";
  public static final String IMEX_CHANNELS = "NVIDIA_IMEX_CHANNELS";
  public static final String NVLINK_MODE = "NVLINK_MODE";

  /**
   * The names that {@code doctor} shows and judges, with their usual misspellings, as a regular
   * expression.
   */
  public static final String JUDGED_NAMES =
      "(?:NC{1,3}L{1,2}|RCCL|GLOO|HSA|TORCH_NCCL|VLLM_ALLREDUCE|VLLM_DISABLE|VLLM_SKIP)_[A-Z0-9_]{1,64}|PYTORCH_(?:CUDA_|HIP_)?ALLOC_CONF";

  /** These names count as one setting, because NCCL never reads the level when P2P is disabled. */
  public static final List<String> P2P_NAMES = List.of(P2P_DISABLE, P2P_LEVEL);

  /**
   * These names count as one setting, because PyTorch reads only the first that exists, even if it
   * is empty.
   */
  public static final List<String> ALLOCATOR_NAMES =
      List.of(ALLOCATOR, "PYTORCH_HIP_ALLOC_CONF", "PYTORCH_ALLOC_CONF");

  /** These names count as one setting: if the user sets either, the command stays unchanged. */
  public static final List<String> FLAG_NAMES = List.of(ENGINE_FLAG, AllReduceFlag.SCRIPT_VARIABLE);

  /** These names count as one setting, because a user who names a clique has decided on MNNVL. */
  static final List<String> MNNVL_NAMES =
      List.of(MNNVL, "NCCL_MNNVL_UUID", "NCCL_MNNVL_CLIQUE_ID", "NCCL_MNNVL_CROSS_CLIQUE");

  /**
   * The NCCL variables that the real library treats as unset when they are empty, as the tests
   * show. Others are not so harmless: an empty NCCL_NET stops NCCL, and an empty NCCL_NET_PLUGIN
   * loads no plugin.
   */
  public static final Set<String> HARMLESS_WHEN_EMPTY =
      Set.of(
          P2P_DISABLE,
          P2P_LEVEL,
          MNNVL,
          CUMEM,
          NcclSetting.NVLS_ENABLE,
          IB_HCA,
          CONF_FILE,
          "NCCL_NET_GDR_LEVEL",
          "NCCL_SOCKET_IFNAME");

  /** The names that a policy may set. */
  public static final String POLICY_NAME =
      "^(NCCL|RCCL|TORCH_NCCL|TORCH_FR|UCX|NVSHMEM|FI|GLOO|VLLM|SGLANG|HSA)_[A-Z0-9_]{1,96}$";

  /**
   * Matches the variables that choose algorithms, transports and buffer layouts. Ranks that differ
   * on one hang or fail.
   */
  private static final Pattern SHARED_BY_RANKS =
      Pattern.compile(
          """
          NCCL_(?: ALGO | PROTO | NET | NET_PLUGIN | TUNER_PLUGIN | IB_DISABLE | CROSS_NIC | PXN_DISABLE
                 | (?:MNNVL|CUMEM|NVLS|COLLNET|WIN)_ENABLE | RUNTIME_CONNECT
                 | \\w*BUFFSIZE | \\w*CHUNKSIZE | \\w*NCHANNELS\\w* | (?:MIN|MAX)_CTAS | (?:LL128_)?NTHREADS
                 | SOCKET_FAMILY | SOCKET_NTHREADS | NSOCKS_PERTHREAD | IB_QPS_PER_CONNECTION )
          | RCCL_MSCCL\\w*ENABLE | VLLM_ALLREDUCE_USE_\\w+
          """,
          Pattern.COMMENTS);

  private Variables() {}

  /** The names of the variables that ranks must agree on, as a regular expression. */
  public static String sharedByRanks() {
    return SHARED_BY_RANKS.pattern().replaceAll("\\s", "");
  }

  public static boolean mustAgreeBetweenRanks(String variable) {
    return SHARED_BY_RANKS.matcher(variable).matches();
  }

  /**
   * Whether an empty value does no harm. A policy must give other programs' variables a default, so
   * an empty one there is its author's choice.
   */
  public static boolean mayBeEmpty(String variable) {
    return !variable.startsWith("NCCL_") || HARMLESS_WHEN_EMPTY.contains(variable);
  }
}
