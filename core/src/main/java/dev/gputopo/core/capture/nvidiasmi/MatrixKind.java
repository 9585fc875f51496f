package dev.gputopo.core.capture.nvidiasmi;

import dev.gputopo.core.capture.paste.Tokenizer;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Which option of {@code nvidia-smi topo} printed a matrix. Several print matrices that look alike,
 * so only the command or the heading above one tells them apart.
 */
public enum MatrixKind {
  /**
   * The output of {@code -m}, {@code -p2p r} or {@code -p2p w}, or a matrix with no command or
   * heading above it.
   */
  USUAL,
  /** {@code -p2p p}, which says nothing about a pair with NVLink. */
  P2P_OVER_PCIE,
  P2P_OVER_NVLINK,
  P2P_ATOMICS,
  WITHOUT_NVLINK;

  private static final Pattern COMMAND =
      Pattern.compile("topo\\s+(-mp|--matrix_pci|(?:-p2p|--p2pstatus)[ =]+[a-z]|-m|--matrix)\\b");

  /** A last line such as "== p2p n ==", "P2P atomics:" or "## NVLink". */
  private static final Pattern HEADING =
      Pattern.compile(
          "(?i)(?:\\bp2p[^a-z\\n"
              + "]{1,4}(?:status|matrix|mode|capability|for)?[^a-z\\n"
              + "]{0,4}|\\n"
              + "[^a-z0-9\\n"
              + "]{0,40}(?:mode[^a-z\\n"
              + "]{1,3})?)(n|a|p|nvlink|atomics?|pcie?)(?: \\(\\w{1,10}\\)|"
              + " p2p)?(?:[^a-z0-9]{0,80}```[a-z]{1,8})?[^a-z0-9]{0,120}\\z");

  public static MatrixKind of(Tokenizer paste, Matrix matrix) {
    String above = "\n" + paste.before(matrix.header().first());
    // A command further up than another matrix belongs to that one.
    String sincePreviousMatrix = above.substring(Math.max(0, above.lastIndexOf("GPU0")));
    List<String> options =
        COMMAND.matcher(sincePreviousMatrix).results().map(m -> m.group(1)).toList();
    String option = options.size() == 1 ? options.getFirst() : "";
    if (!matrix.isP2p()) {
      return option.equals("-mp") || option.equals("--matrix_pci") ? WITHOUT_NVLINK : USUAL;
    }
    String mode =
        HEADING
            .matcher(sincePreviousMatrix)
            .results()
            .findFirst()
            .filter(_ -> options.size() < 2)
            .map(heading -> heading.group(1).toLowerCase(Locale.ROOT).substring(0, 1))
            .orElse("");
    return switch (option.matches(".*[ =][a-z]") ? option.substring(option.length() - 1) : mode) {
      case "n" -> P2P_OVER_NVLINK;
      case "a" -> P2P_ATOMICS;
      case "p" -> P2P_OVER_PCIE;
      default -> USUAL;
    };
  }

  /** Returns why a matrix of this kind must not be used, or empty if it can be. */
  public Optional<String> whyUnusable() {
    return switch (this) {
      case USUAL, P2P_OVER_PCIE -> Optional.empty();
      case WITHOUT_NVLINK -> Optional.of("`topo -mp` leaves NVLink out; use `nvidia-smi topo -m`");
      case P2P_OVER_NVLINK, P2P_ATOMICS ->
          Optional.of(
              "`topo -p2p %c` does not show peer reads or writes; use `nvidia-smi topo -p2p r`"
                  .formatted(this == P2P_ATOMICS ? 'a' : 'n'));
    };
  }
}
