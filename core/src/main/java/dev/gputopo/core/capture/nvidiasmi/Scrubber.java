package dev.gputopo.core.capture.nvidiasmi;

import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Takes what identifies a machine or its users out of nvidia-smi's output. */
public final class Scrubber {
  private static final Pattern DEVICE_UUID =
      Pattern.compile("\\b(GPU|MIG)-\\p{XDigit}{8}[\\p{XDigit}-]{0,28}");
  private static final Pattern LEAF =
      Pattern.compile("\\h{0,64}+<(\\w{1,64}+)(?<!gpu)>[^<]*+</\\1>\\h*+\\n?");
  private static final Pattern BLANK_LINES = Pattern.compile("(?m)^\\h*+\\n");
  private static final int MAX_LEVELS = 8;

  /**
   * The XML elements that are kept. All others are removed, because each driver adds new kinds of
   * serial number.
   */
  private static final Set<String> KEPT =
      Stream.concat(
              Stream.of("driver_version", "attached_gpus"),
              Stream.of(QueryField.values())
                  .map(field -> field.elements.substring(field.elements.indexOf('/') + 1)))
          .collect(Collectors.toUnmodifiableSet());

  private Scrubber() {}

  public static String text(String output) {
    return DEVICE_UUID.matcher(output).replaceAll("$1-00000000-0000-0000-0000-000000000000");
  }

  /** Scrubs XML without parsing it, so that malformed XML can still be attached to a bug report. */
  public static String xml(String output) {
    String kept = QueryXmlParser.withoutProcesses(text(output));
    // Each pass removes leaf elements. A parent that becomes empty is removed by the next pass.
    for (int level = 0, before = -1; level < MAX_LEVELS && kept.length() != before; level++) {
      before = kept.length();
      kept = LEAF.matcher(kept).replaceAll(leaf -> KEPT.contains(leaf.group(1)) ? "$0" : "");
    }
    return BLANK_LINES.matcher(kept).replaceAll("");
  }
}
