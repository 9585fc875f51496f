package dev.gputopo.agent.source;

import dev.gputopo.core.text.TextFile;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;

/**
 * One source of facts about this machine. It gives files in the form that {@code --from} reads,
 * without identifiers.
 */
public interface FactSource {
  /** Returns the source's name for warnings and metrics. */
  String name();

  /**
   * Reads the machine. No file means that the machine has nothing of this kind.
   *
   * @param busIds the GPUs that earlier sources have found
   * @param problems takes each part that could not be read, when the rest could
   * @throws NoGpuRuntimeException or IOException, when nothing could be read
   */
  List<TextFile> read(List<String> busIds, Consumer<String> problems)
      throws IOException, InterruptedException;
}
