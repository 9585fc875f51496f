package dev.gputopo.core.hardware;

import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What each Xid, the number of an error that NVIDIA's driver logs, means for the GPU. The groups
 * follow the immediate actions of NVIDIA's Xid catalog. A number that is in none is not known.
 */
public enum XidCatalog {
  /**
   * The catalog says to restart the application. NVIDIA's device plugin also ignores 43, 45 and
   * 109.
   */
  APPLICATION(
      Severity.HARMLESS,
      "8 11 13 25 31 32 39-41 43 45 60 68-72 75-77 80 82-86 88 89 96-105 109 126-135 139"),
  /** An ECC error that ended only the process that used the memory. */
  CONTAINED(Severity.HARMLESS, "94"),
  INFORMATIONAL(
      Severity.HARMLESS,
      "14 37 38 44 63 66 67 92 93 106-108 121 137 141 147 148 152 153 157 160-165"),
  LOST(Severity.NEEDS_RESET, "79"),
  /** The driver logs 171 or 172 beside 48, to say which memory failed. */
  MEMORY(Severity.NEEDS_RESET, "48 64 95 140 171 172"),
  FIRMWARE(Severity.NEEDS_RESET, "62 119 120 143 158"),
  NVLINK(Severity.NEEDS_RESET, "136 150 155"),
  OTHER_RESET(Severity.NEEDS_RESET, "46 110 151 156"),
  /** The log message of these Xids says whether they are fatal. */
  NVLINK_BY_MESSAGE(Severity.SUSPECT, "74 144-146 149");

  /** What an Xid means for the GPU's next job. */
  public enum Severity {
    HARMLESS,
    /** NVIDIA gives no single action, or the number is newer than this table. */
    SUSPECT,
    NEEDS_RESET
  }

  private static final Pattern NOT_FATAL = Pattern.compile("(?i)\\bnon-?fatal\\b");
  private static final Pattern SAYS_FATAL = Pattern.compile("(?i)\\bfatal\\b");

  private final Severity severity;
  private final String ranges;

  XidCatalog(Severity severity, String ranges) {
    this.severity = severity;
    this.ranges = ranges;
  }

  public IntStream numbers() {
    return Stream.of(ranges.split(" ", -1))
        .map(range -> range.split("-", -1))
        .flatMapToInt(
            ends ->
                IntStream.rangeClosed(
                    Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1])));
  }

  public static Severity severity(int xid, String message) {
    Optional<XidCatalog> group =
        Stream.of(values())
            .filter(one -> one.numbers().anyMatch(number -> number == xid))
            .findAny();
    if (!group.equals(Optional.of(NVLINK_BY_MESSAGE))) {
      return group.map(found -> found.severity).orElse(Severity.SUSPECT);
    }
    return NOT_FATAL.matcher(message).find()
        ? Severity.HARMLESS
        : SAYS_FATAL.matcher(message).find() ? Severity.NEEDS_RESET : Severity.SUSPECT;
  }
}
