package dev.gputopo.diagnosis.read.log;

import dev.gputopo.core.probe.NcclLog;
import java.util.List;

/**
 * Kinds of line that state a fact and name no fault. A kind without patterns is assigned by a
 * reader's own code.
 */
public enum LineKind {
  SYSTEM_ERROR("unhandled system error", "ncclSystemError"),
  REMOTE_ERROR("remote process exited or there"),
  CUDA_ERROR("unhandled cuda error", "ncclUnhandledCudaError"),
  INVALID_USAGE("[:,'] ?invalid usage", "ncclInvalidUsage"),
  INFERENCE_ENGINE("is using nccl==", "vllm(?: serve|\\.entrypoints)", "sglang\\.launch_server"),
  GUESSED_GPU("to perform barrier as devices used by this"),
  /**
   * A sentence in a bug report says that the job hangs. A hang prints nothing, so this is often the
   * only sign.
   */
  HANG_IN_WORDS,
  VIA_P2P,
  VIA_SHM(" via direct shared memory"),
  VIA_SOCKET,
  VIA_RDMA_THROUGH_HOST,
  USING_SOCKET,
  USING_OTHER_NETWORK,
  NO_RDMA_DEVICE("NET/IB ?: No device found"),
  NO_VERBS_LIBRARY("Failed to open libibverbs"),
  GPUDIRECT_USED("GPU Direct RDMA (?:\\([\\w-]+\\) )?Enabled for"),
  GPUDIRECT_OFF("GPU Direct RDMA Disabled for HCA"),
  GPUDIRECT_OFF_ON_RDMA_DEVICE("NET/IB.{0,200}GPU Direct RDMA Disabled for HCA"),
  LOCAL_BOOTSTRAP("Bootstrap ?: Using (?:\\[0\\])?(?:lo|" + NcclLog.LOCAL_INTERFACES + "):"),
  LOCAL_SOCKET("NET/Socket ?: Using .{0,900}\\](?:" + NcclLog.LOCAL_INTERFACES + "):"),
  TCP_OVER_INFINIBAND("NET/Socket ?: Using .{0,900}\\]ib[\\dpso][\\w.]{0,12}:"),
  BUILT_FOR_NEWER_CUDA,
  INIT_COMPLETE(" - Init COMPLETE"),
  NVLS_AVAILABLE("NVLS multicast support is available"),
  SEVERAL_NODES("this process group spans across nodes"),
  /** What {@code ibv_devinfo} prints. Whoever runs that wants RDMA. */
  NO_IB_DEVICES("No IB devices found"),
  MNNVL_OFF(" localRank \\d{1,6} MNNVL 0"),
  TEST_DEVICES("# Using devices"),
  TEST_HEADING("\\(B\\) \\(elements\\) \\(us\\)"),
  TEST_RESULT("\\d \\w{3,8} sum -?\\d", "\\d \\w{3,8} none -?\\d", "Avg bus bandwidth"),
  /** The heading of the list that vLLM's {@code collect_env} prints. */
  VARIABLE_LIST("^(?:=+ )?Environment Variables(?: =+)?$"),
  ACS_STATE("ACSCtl: "),
  ACS_ON("ACSCtl: .{0,114}Redir\\+"),
  /** Linux prints "Translated" also where no IOMMU is in use, so only the other value counts. */
  IOMMU_STATE("iommu: Default domain type: Passthrough"),
  IOMMU_TRANSLATES,
  NO_IOMMU_OPTION,
  PEER_MEMORY_MODULE("^nvidia_peermem \\d"),
  KERNEL_LOG(
      "\\] Linux version \\d", "NVRM: ", "nvidia-nvswitch\\d", "iommu: Default domain type: "),
  ARM_CPU("Architecture: aarch64");

  @SuppressWarnings("ImmutableEnumChecker")
  final List<String> patterns;

  LineKind(String... patterns) {
    this.patterns = List.of(patterns);
  }
}
