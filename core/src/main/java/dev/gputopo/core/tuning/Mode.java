package dev.gputopo.core.tuning;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;

/** Whether the profile follows the node or is forced. */
public enum Mode {
  AUTO("Auto"),
  FORCE_ON("ForceOn"),
  FORCE_OFF("ForceOff"),
  PCIE_P2P("PcieP2P");

  private final String text;

  Mode(String text) {
    this.text = text;
  }

  /** Takes the policy's spelling ({@code ForceOn}) and NVLINK_MODE's ({@code force_on}). */
  public static Optional<Mode> parse(String text) {
    String bare = text.strip().replace("_", "");
    return Arrays.stream(values()).filter(mode -> mode.text.equalsIgnoreCase(bare)).findAny();
  }

  /** Returns the mode as NVLINK_MODE spells it. */
  public String variableValue() {
    return name().toLowerCase(Locale.ROOT);
  }

  @JsonValue
  @Override
  public String toString() {
    return text;
  }
}
