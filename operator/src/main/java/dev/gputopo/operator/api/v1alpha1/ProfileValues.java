package dev.gputopo.operator.api.v1alpha1;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.gputopo.core.tuning.Profile;
import dev.gputopo.core.tuning.Variables;
import io.fabric8.generator.annotation.Pattern;
import org.jspecify.annotations.Nullable;

/** One variable's value under each profile. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record ProfileValues(
    @JsonProperty("default")
        @JsonPropertyDescription(
            "The value under a profile that is not listed. Without it, the variable has no effect"
                + " there.")
        @Pattern(VALUE)
        @Nullable String otherwise,
    @JsonPropertyDescription("The value under the unknown profile.") @Pattern(VALUE)
        @Nullable String unknown,
    @JsonPropertyDescription("The value under the nvlink profile.") @Pattern(VALUE)
        @Nullable String nvlink,
    @JsonProperty("nvlink-partial")
        @JsonPropertyDescription("The value under the nvlink-partial profile.")
        @Pattern(VALUE)
        @Nullable String nvlinkPartial,
    @JsonProperty("pcie-p2p")
        @JsonPropertyDescription("The value under the pcie-p2p profile.")
        @Pattern(VALUE)
        @Nullable String pcieP2p,
    @JsonProperty("no-p2p")
        @JsonPropertyDescription("The value under the no-p2p profile.")
        @Pattern(VALUE)
        @Nullable String noP2p) {
  public static final int MAX_LENGTH = 256;

  static final String VALUE = "^[ -~]{0," + MAX_LENGTH + "}$";
  public static final String NAME = Variables.POLICY_NAME;
  public static final String RESERVED = "^NCCL_(P2P_DISABLE|P2P_LEVEL|MNNVL_.*|CUMEM_ENABLE)$";
  public static final String NAME_RULE =
      "every name must start with NCCL_, RCCL_, HSA_, TORCH_NCCL_, TORCH_FR_, UCX_, NVSHMEM_, FI_,"
          + " GLOO_, VLLM_ or SGLANG_";
  public static final String RESERVED_RULE =
      "the P2P, MNNVL and cuMem variables are set through mode, p2pLevel and mnnvl";
  public static final String DEFAULT_RULE =
      "only an NCCL variable can be left unset, so any other variable needs a default";

  public String under(Profile profile) {
    String listed =
        switch (profile) {
          case UNKNOWN -> unknown;
          case NVLINK -> nvlink;
          case NVLINK_PARTIAL -> nvlinkPartial;
          case PCIE_P2P -> pcieP2p;
          case NO_P2P -> noP2p;
        };
    return requireNonNullElse(listed, requireNonNullElse(otherwise, ""));
  }
}
