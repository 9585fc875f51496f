package dev.gputopo.diagnosis.read.log;

import dev.gputopo.diagnosis.catalogue.Catalogue;
import dev.gputopo.diagnosis.catalogue.CatalogueEntry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Remembers the last line that matched each signature's {@code after} patterns. */
final class PrecedingLines {
  /** Leaves room for the lines that other ranks write in between. */
  private static final int NEAR = 100;

  private final Map<String, LogLine> bySignature = new HashMap<>();

  List<LineRule> rules() {
    return Catalogue.findings().stream()
        .flatMap(
            signature ->
                signature.all("after").stream()
                    .map(
                        regex ->
                            new LineRule(
                                regex, (line, _) -> bySignature.put(signature.key(), line))))
        .toList();
  }

  /** Whether the line comes shortly after such a line of this signature, in the same log. */
  boolean precede(CatalogueEntry signature, LogLine line) {
    LogLine before = bySignature.get(signature.key());
    return before != null
        && before.source().equals(line.source())
        && line.position() - before.position() <= NEAR;
  }
}
