package dev.gputopo.diagnosis.check.settings;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Comparator;
import java.util.Optional;
import java.util.Properties;
import java.util.stream.IntStream;

/** The names and types of NCCL's environment variables. */
final class NcclVariables {
  private static final String PREFIX = "NCCL_";

  /**
   * A shorter name may be only one edit from a known name, as two edits can turn one short real
   * name into another.
   */
  private static final int LONG_NAME = 14;

  private static final Properties TYPES = load();

  private NcclVariables() {}

  static boolean isInteger(String name) {
    return "integer".equals(TYPES.getProperty(name));
  }

  /**
   * Returns the variable that an unknown name was probably meant to be. Returns empty for a name
   * that is far from every known one, as it may belong to a plugin or a later release.
   */
  static Optional<String> intended(String name) {
    if (TYPES.containsKey(name) || !name.startsWith("NC")) {
      return Optional.empty();
    }
    String opposite =
        name.endsWith("_ENABLE")
            ? name.replace("_ENABLE", "_DISABLE")
            : name.replace("_DISABLE", "_ENABLE");
    if (TYPES.containsKey(opposite)) {
      return Optional.of(opposite);
    }
    int allowed = name.length() < LONG_NAME ? 1 : 2;
    return TYPES.stringPropertyNames().stream()
        .filter(known -> Math.abs(known.length() - name.length()) <= allowed)
        .filter(known -> distance(name, known) <= allowed)
        .filter(known -> name.startsWith(PREFIX) || distance(name, known) == 1)
        .min(
            Comparator.<String>comparingInt(known -> distance(name, known))
                .thenComparing(Comparator.naturalOrder()));
  }

  /** The edit distance, where swapping two neighbours is one edit. */
  private static int distance(String a, String b) {
    int[][] edits = new int[a.length() + 1][];
    edits[0] = IntStream.rangeClosed(0, b.length()).toArray();
    for (int i = 1; i <= a.length(); i++) {
      edits[i] = new int[b.length() + 1];
      edits[i][0] = i;
      for (int j = 1; j <= b.length(); j++) {
        int replace = edits[i - 1][j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
        edits[i][j] = Math.min(replace, Math.min(edits[i - 1][j], edits[i][j - 1]) + 1);
        if (i > 1
            && j > 1
            && a.charAt(i - 1) == b.charAt(j - 2)
            && a.charAt(i - 2) == b.charAt(j - 1)) {
          edits[i][j] = Math.min(edits[i][j], edits[i - 2][j - 2] + 1);
        }
      }
    }
    return edits[a.length()][b.length()];
  }

  private static Properties load() {
    try (InputStream in =
        requireNonNull(NcclVariables.class.getResourceAsStream("nccl-variables.properties"))) {
      var types = new Properties();
      types.load(in);
      return types;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
