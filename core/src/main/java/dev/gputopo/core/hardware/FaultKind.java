package dev.gputopo.core.hardware;

import dev.gputopo.core.topology.LowerCaseNamed;
import java.time.Duration;
import java.util.Optional;

/**
 * Faults that slow a job without stopping it. The agent counts them, and {@code doctor} reads them
 * in {@code nvidia-smi -q}. The most specific come first.
 */
public enum FaultKind implements LowerCaseNamed {
  HARDWARE_THERMAL("hardware thermal slowdown", 0x40, 36_000, "HW Thermal Slowdown : Active"),
  POWER_BRAKE("a power brake", 0x80, 36_000, "HW Power Brake Slowdown : Active"),
  HARDWARE_SLOWDOWN("hardware slowdown", 0x8, 0, "HW Slowdown : Active"),
  SOFTWARE_THERMAL("thermal slowdown", 0x20, 36_000, "SW Thermal Slowdown : Active"),
  NVLINK_RECOVERIES("NVLink recoveries", 0, 0, ""),
  /** A few are normal. DCGM's limit is 100 a minute. */
  NVLINK_ERRORS("NVLink CRC errors", 0, 6000, ""),
  /** DCGM's limit is 8 a minute. */
  PCIE_REPLAYS("PCIe replays", 0, 480, ""),
  /** Four replays of one packet, after which the link trains again. */
  PCIE_ROLLOVERS("PCIe replay rollovers", 0, 0, "Replay Number Rollovers : [1-9]"),
  RDMA_FLAPS("link flaps", 0, 0, ""),
  RDMA_ERRORS("link integrity or overrun errors", 0, 0, ""),
  RDMA_SYMBOL_ERRORS("symbol errors", 0, 120, "");

  public final String noun;

  /** The fault's bit in NVML's clock event reasons, or 0 if the fault is not throttling. */
  public final int reason;

  /**
   * The count, or the milliseconds of throttling, that is allowed in an hour. Throttling for up to
   * 1% of the time slows no job.
   */
  private final int allowedAnHour;

  private final String smiLine;

  FaultKind(String noun, int reason, int allowedAnHour, String smiLine) {
    this.noun = noun;
    this.reason = reason;
    this.allowedAnHour = allowedAnHour;
    this.smiLine = smiLine;
  }

  public boolean isThrottling() {
    return reason != 0;
  }

  /** Whether a counter that rose by this much in this time shows a fault. */
  public boolean exceeded(long rise, Duration within) {
    return rise > allowedAnHour * (within.toSeconds() / 3600.0);
  }

  /** The regular expression for its line in {@code nvidia-smi -q}. */
  public Optional<String> smiLine() {
    return Optional.of(smiLine).filter(regex -> !regex.isEmpty());
  }
}
