package dev.gputopo.agent.scan;

import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.text.TextFile;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;

/** Saves parsing the same files again. A steady machine gives the same ones in every scan. */
final class ScanCache {
  private static final String MACHINE = "this machine";

  /** The number of cached captures. A scan needs one for each source. */
  private static final int KEPT = 8;

  private final SequencedMap<List<TextFile>, Capture> recent = new LinkedHashMap<>();

  Capture of(List<TextFile> files) {
    Capture capture = recent.get(files);
    if (capture == null) {
      capture = Capture.of(MACHINE, files);
    }
    recent.putLast(files, capture);
    if (recent.size() > KEPT) {
      recent.pollFirstEntry();
    }
    return capture;
  }
}
