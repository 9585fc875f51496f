package dev.gputopo.core.topology;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * One candidate of the all-reduce probe. It has only fixed values, so no text from a Node can reach
 * a pod through it.
 *
 * @param nvlsOff whether NVLink SHARP is off ({@code NCCL_NVLS_ENABLE=0})
 * @param cuMemOff whether CUDA's virtual memory API is off ({@code NCCL_CUMEM_ENABLE=0})
 */
public record NcclSetting(
    P2p p2p,
    @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean nvlsOff,
    @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean cuMemOff) {
  public static final String P2P_DISABLE = "NCCL_P2P_DISABLE";
  public static final String P2P_LEVEL = "NCCL_P2P_LEVEL";
  public static final String NVLS_ENABLE = "NCCL_NVLS_ENABLE";
  public static final String CUMEM_ENABLE = "NCCL_CUMEM_ENABLE";

  /** How far apart two GPUs may be and still use P2P. The levels are listed nearest first. */
  public enum P2p implements LowerCaseNamed {
    OFF,
    NVL,
    NVB,
    PIX,
    PXB,
    PHB,
    SYS,
    /** No variable is set, so NCCL picks the level. */
    DEFAULT;

    public boolean isLevel() {
      return this != OFF && this != DEFAULT;
    }

    /**
     * Whether the P2P that this setting allows may also be used under {@code other}. NCCL's default
     * may be any level beyond NVLink.
     */
    public boolean isPartOf(P2p other) {
      return this != OFF
          && (compareTo(other) <= 0 || (this == DEFAULT && other.compareTo(NVB) > 0));
    }

    /** The value of {@code NCCL_P2P_LEVEL}. It is empty for {@code OFF} and {@code DEFAULT}. */
    public String level(Vendor vendor) {
      return switch (this) {
        case OFF, DEFAULT -> "";
        case NVL, NVB -> vendor == Vendor.AMD ? "XGMI" : name();
        case PIX, PXB, PHB, SYS -> name();
      };
    }
  }

  public NcclSetting {
    Validation.present(p2p, "an all-reduce setting's P2P level");
  }

  public static NcclSetting of(P2p p2p) {
    return new NcclSetting(p2p, false, false);
  }

  /** The variables that make this setting. NCCL's defaults need none. */
  public Map<String, String> variables(Vendor vendor) {
    var variables = new LinkedHashMap<String, String>();
    if (p2p == P2p.OFF) {
      variables.put(P2P_DISABLE, "1");
    } else if (p2p != P2p.DEFAULT) {
      variables.put(P2P_LEVEL, p2p.level(vendor));
    }
    if (nvlsOff) {
      variables.put(NVLS_ENABLE, "0");
    }
    if (cuMemOff) {
      variables.put(CUMEM_ENABLE, "0");
    }
    return variables;
  }

  /** Gives "NCCL_P2P_LEVEL=NVL NCCL_NVLS_ENABLE=0", or "NCCL's defaults". */
  public String describe(Vendor vendor) {
    Map<String, String> variables = variables(vendor);
    return variables.isEmpty()
        ? "NCCL's defaults"
        : variables.entrySet().stream().map(Object::toString).collect(Collectors.joining(" "));
  }
}
