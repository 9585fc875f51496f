package dev.gputopo.operator.api.v1alpha1;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.tuning.AllocatorConf;
import dev.gputopo.core.tuning.AllocatorScope;
import dev.gputopo.core.tuning.ExpandableSegments;
import dev.gputopo.core.tuning.Mnnvl;
import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.P2pLevel;
import dev.gputopo.core.tuning.P2pTrust;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The spec of a GpuTopologyPolicy. A field that release 0.1.0 lacks has its default in {@code
 * Policy} and never in the CRD, because that release drops a policy with a field that it does not
 * know. The API server fills in the defaults of the other fields, and {@code PolicySchema} does so
 * for a policy from a file. Numbers are boxed, because the CRD generator would otherwise put zeroes
 * into the default spec.
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
@ValidationRule(
    value = "!has(self.env) || self.env.all(name, name.matches('" + ProfileValues.NAME + "'))",
    message = ProfileValues.NAME_RULE)
@ValidationRule(
    value =
        "!has(self.env) || !self.env.exists(name, name.matches('" + ProfileValues.RESERVED + "'))",
    message = ProfileValues.RESERVED_RULE)
@ValidationRule(
    value =
        "!has(self.env) || self.env.all(name, name.startsWith('NCCL_') ||"
            + " has(self.env[name].default))",
    message = ProfileValues.DEFAULT_RULE)
@ValidationRule(
    value =
        "!has(self.nodePools) || self.nodePools.all(a, self.nodePools.exists_one(b, a.name =="
            + " b.name))",
    message = NodePool.UNIQUE_RULE)
@ValidationRule(
    value =
        "!has(self.nodePools) || self.nodePools.all(pool, !has(pool.env) || pool.env.all(name,"
            + " name.startsWith('NCCL_') || (has(self.env) && name in self.env)))",
    message = NodePool.DEFAULT_RULE)
public record PolicySpec(
    @JsonPropertyDescription("The namespaces whose pods are tuned. Empty selects all.")
        @Default("{}")
        Selector namespaceSelector,
    @JsonPropertyDescription("The pods that are tuned, by label. Empty selects all.") @Default("{}")
        Selector podSelector,
    @JsonPropertyDescription(
            "Where several policies select a pod, the highest wins, then the first by name."
                + " Policies never merge.")
        @Default("0")
        @Min(Integer.MIN_VALUE)
        @Max(Integer.MAX_VALUE)
        Integer priority,
    @JsonPropertyDescription(
            "Inject changes pods. Audit records in their annotations what would change, and leaves"
                + " their spec alone.")
        @Default("Inject")
        Action action,
    @JsonPropertyDescription(
            "Auto follows the node. ForceOn, ForceOff and PcieP2P select the profiles nvlink,"
                + " no-p2p and pcie-p2p whatever was detected.")
        @Default("Auto")
        Mode mode,
    @JsonPropertyDescription(
            "When PCIe P2P is used: once a probe has moved data (Verified), when the driver"
                + " advertises it (Reported), or Never. Advertised P2P can hang.")
        @Default("Verified")
        P2pTrust pcieP2P,
    @JsonPropertyDescription(
            "NCCL_P2P_LEVEL under the pcie-p2p profile. If unset: PHB where P2P is forced or"
                + " verified within one socket, else NCCL's default.")
        @Nullable P2pLevel p2pLevel,
    @JsonPropertyDescription(
            "Containers that ask for fewer whole GPUs are left alone, unless the pod is a rank of a"
                + " multi-node group.")
        @Default("2")
        @Min(1)
        @Max(NodeTopology.MAX_GPUS)
        Integer minGpus,
    @JsonPropertyDescription("Settings of PyTorch's CUDA allocator.") @Default("{}")
        Allocator allocator,
    @JsonPropertyDescription(
            "Variables that are never injected. List those that an image's ENV, envFrom or"
                + " nccl.conf sets, as an injected one would hide them.")
        @Size(max = 64)
        @Nullable List<@Pattern("^[A-Za-z_][A-Za-z0-9_]{0,127}$") String> leaveAlone,
    @JsonPropertyDescription("Affinity that is added to tuned pods.") @Default("{}")
        Placement placement,
    @JsonPropertyDescription(
            "The extended resources that count as whole GPUs. A pod that asks for none of these or"
                + " of deviceClasses is not this policy's.")
        @Default("[\"" + NVIDIA_RESOURCE + "\"]")
        @Size(max = 16)
        @Nullable List<@Pattern("^[a-z0-9.-]{1,253}/[A-Za-z0-9_.-]{1,63}$") String> resourceNames,
    @JsonPropertyDescription("The DRA device classes that count as whole GPUs.")
        @Default("[\"" + NVIDIA_DEVICE_CLASS + "\"]")
        @Size(max = 16)
        @Nullable List<@Pattern("^[a-z0-9.-]{1,253}$") String> deviceClasses,
    @JsonPropertyDescription(
            "Pods that have any of these labels, with the same values, are the ranks of one job."
                + " The usual job controllers and gang schedulers need none.")
        @Size(max = 8)
        @Nullable List<@Pattern(Selector.KEY) String> groupLabels,
    @JsonPropertyDescription(
            "Multi-node NVLink. Auto: off for a rank that can land on a fabric node and will have"
                + " no IMEX channel there. Enabled: on for all ranks. Disabled: off for all pods.")
        @Default("Auto")
        @Nullable Mnnvl mnnvl,
    @JsonPropertyDescription(
            "ActivePorts sets NCCL_IB_HCA to the node's active RDMA ports, by exact name.")
        @Default("None")
        @Nullable IbHca ibHca,
    @JsonPropertyDescription(
            "The size of a /dev/shm for every tuned pod, such as 8Gi, or None to never add one. If"
                + " unset, one is added only to pods that can land on a node where P2P is turned"
                + " off.")
        @Pattern("^(None|[1-9][0-9]{0,5}(Mi|Gi))$")
        @Nullable String shmSize,
    @JsonPropertyDescription("More variables, by name, each with its value under each profile.")
        @Size(max = 32)
        @Nullable Map<String, ProfileValues> env,
    @JsonPropertyDescription(
            "Variables by node. A node is in the first pool whose selector matches its labels.")
        @Size(max = 16)
        @Nullable List<NodePool> nodePools) {
  public static final String NVIDIA_RESOURCE = "nvidia.com/gpu";
  public static final String NVIDIA_DEVICE_CLASS = "gpu.nvidia.com";

  /** Where {@code NCCL_IB_HCA} comes from. */
  public enum IbHca {
    @JsonProperty("None")
    NONE,
    @JsonProperty("ActivePorts")
    ACTIVE_PORTS
  }

  /** Whether pods are changed. */
  public enum Action {
    @JsonProperty("Inject")
    INJECT,
    @JsonProperty("Audit")
    AUDIT
  }

  /** How firmly a placement is asked of the scheduler. */
  public enum Strength {
    @JsonProperty("None")
    NONE,
    @JsonProperty("Preferred")
    PREFERRED,
    @JsonProperty("Required")
    REQUIRED
  }

  /** PyTorch allocator settings. */
  @JsonInclude(JsonInclude.Include.NON_NULL)
  @ValidationRule(
      value = "!has(self.maxSplitSizeMb) || self.maxSplitSizeMb == 0 || self.maxSplitSizeMb > 20",
      message = Allocator.SIZE_RULE)
  public record Allocator(
      @JsonPropertyDescription(
              "Auto: only for an engine whose custom all-reduce is provably off. Training: also for"
                  + " containers that show no engine. Never: for none.")
          @Default("Auto")
          ExpandableSegments expandableSegments,
      @JsonPropertyDescription("The allocator's max_split_size_mb. 0 leaves it out.")
          @Default("" + AllocatorConf.MAX_SPLIT_SIZE_MB)
          @Min(0)
          @Max(1 << 20)
          @Nullable Integer maxSplitSizeMb,
      @JsonPropertyDescription(
              "Who gets max_split_size_mb, which slows training. Engines: inference engines only."
                  + " All: every tuned container. Auto, the default: Engines, or All where"
                  + " maxSplitSizeMb is neither 512 nor 0.")
          @Nullable AllocatorScope scope) {
    public static final String SIZE_RULE =
        "maxSplitSizeMb must be 0 or at least 21, as PyTorch refuses a smaller one";
  }

  /** Where tuned pods should land. */
  @JsonInclude(JsonInclude.Include.NON_NULL)
  public record Placement(
      @JsonPropertyDescription(
              "Steers a pod to nodes whose NVLink mesh holds its largest container's GPUs.")
          @Default("None")
          Strength nvlink,
      @JsonPropertyDescription("Keeps the ranks of one group in one multi-node clique.")
          @Default("None")
          Strength sameClique,
      @JsonPropertyDescription(
              "Keeps pods off nodes with a link that is down or slow. The default is None. Under"
                  + " Required, a kubelet that restarts ends the pods on a node that has become"
                  + " degraded.")
          @Nullable Strength avoidDegraded) {}
}
