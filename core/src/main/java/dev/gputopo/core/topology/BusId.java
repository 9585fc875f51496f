package dev.gputopo.core.topology;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** PCI addresses. NVML writes eight digits of domain in upper case, and sysfs four in lower. */
public final class BusId {
  private static final Pattern FORM =
      Pattern.compile("(\\p{XDigit}{4,8}):(\\p{XDigit}{2}):([01]\\p{XDigit})\\.([0-7])");

  private BusId() {}

  /**
   * Returns the address as sysfs writes it. Returns empty for text that is not an address, such as
   * NVML's all-ones placeholder.
   */
  public static Optional<String> normalise(String text) {
    Matcher parts = FORM.matcher(text);
    return parts.matches()
        ? Optional.of(
            of(
                Long.parseLong(parts.group(1), 16),
                Long.parseLong(parts.group(2), 16),
                Long.parseLong(parts.group(3), 16),
                Long.parseLong(parts.group(4), 16)))
        : Optional.empty();
  }

  public static String of(long domain, long bus, long device, long function) {
    return "%04x:%02x:%02x.%x".formatted(domain, bus, device, function);
  }
}
