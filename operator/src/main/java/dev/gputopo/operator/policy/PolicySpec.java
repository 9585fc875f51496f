package dev.gputopo.operator.policy;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.tuning.ExpandableSegments;
import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.P2pLevel;
import dev.gputopo.core.tuning.P2pTrust;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Size;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The API server fills in the defaults; {@link PolicySchema} does for a policy from a file. Numbers
 * are boxed, or the generator would put zeroes into the default spec.
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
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
    @JsonPropertyDescription("Containers that ask for fewer whole GPUs are left alone.")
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
        Placement placement) {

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
  public record Allocator(
      @JsonPropertyDescription(
              "Auto: only for an engine whose custom all-reduce is provably off. Training: also for"
                  + " containers that show no engine. Never: for none.")
          @Default("Auto")
          ExpandableSegments expandableSegments) {}

  /** Where tuned pods should land. */
  public record Placement(
      @JsonPropertyDescription(
              "Steers a pod to nodes whose NVLink mesh holds its largest container's GPUs.")
          @Default("None")
          Strength nvlink,
      @JsonPropertyDescription(
              "Keeps the pods of one group in one multi-node clique. Not acted on in this release:"
                  + " the PlacementSupported condition says so.")
          @Default("None")
          Strength sameClique) {}
}
