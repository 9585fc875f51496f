package dev.gputopo.agent.scan;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/** Gives up on a read that blocks, as one of sysfs does while an adapter's firmware is stuck. */
final class ReadTimeout {
  private final String name;
  private final Duration timeout;
  private @Nullable Thread previous;

  ReadTimeout(String name, Duration timeout) {
    this.name = name;
    this.timeout = timeout;
  }

  <T> T call(Callable<T> read) throws IOException, InterruptedException {
    // A thread that is blocked in the kernel cannot be stopped, so no second one is started.
    if (previous != null && previous.isAlive()) {
      throw new IOException("an earlier read is still blocked");
    }
    var reading = new FutureTask<>(read);
    previous = Thread.ofPlatform().daemon().name(name).start(reading);
    if (!previous.join(timeout)) {
      throw new IOException("no answer in %d s".formatted(timeout.toSeconds()));
    }
    return switch (reading.state() == Future.State.SUCCESS ? null : reading.exceptionNow()) {
      case null -> reading.resultNow();
      case IOException e -> throw e;
      case RuntimeException e -> throw e;
      case Throwable e -> throw new IllegalStateException(e);
    };
  }
}
