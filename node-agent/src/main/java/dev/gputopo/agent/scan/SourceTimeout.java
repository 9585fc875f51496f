package dev.gputopo.agent.scan;

import dev.gputopo.agent.source.FactSource;
import dev.gputopo.core.text.TextFile;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** Puts a source under a {@link ReadTimeout}. */
final class SourceTimeout implements FactSource {
  private final FactSource source;
  private final ReadTimeout timeout;

  SourceTimeout(FactSource source, Duration timeout) {
    this.source = source;
    this.timeout = new ReadTimeout(source.name(), timeout);
  }

  @Override
  public String name() {
    return source.name();
  }

  @Override
  public List<TextFile> read(List<String> busIds, Consumer<String> problems)
      throws IOException, InterruptedException {
    var found = new CopyOnWriteArrayList<String>();
    try {
      return timeout.call(() -> source.read(busIds, found::add));
    } finally {
      found.forEach(problems);
    }
  }
}
