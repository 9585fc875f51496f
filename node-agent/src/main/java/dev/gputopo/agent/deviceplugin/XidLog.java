package dev.gputopo.agent.deviceplugin;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.core.hardware.XidCatalog;
import dev.gputopo.core.topology.BusId;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The Xids in the kernel's log that still keep a GPU from being handed out. NVML has events for
 * them, but waiting for those would hold the driver open, and so block the reset that a GPU needs.
 */
public final class XidLog {
  private static final Logger LOG = LoggerFactory.getLogger(XidLog.class);

  /** The driver logs this Xid whenever its recovery action changes, including back to none. */
  private static final int RECOVERY_ACTION_CHANGED = 154;

  private static final Pattern NEW_ACTION = Pattern.compile("\\bto 0x(\\p{XDigit}{1,8})\\b");

  /** Loading the driver resets every GPU. */
  private static final Pattern DRIVER_LOADED =
      Pattern.compile("[0-7],\\d+,\\d+,[^;]*;NVRM: loading NVIDIA");

  /**
   * Matches an Xid record of the kernel's log. A priority under 8 means that the kernel itself
   * wrote it, and the third number is microseconds since boot.
   */
  private static final Pattern RECORD =
      Pattern.compile(
          "[0-7],\\d+,(\\d{1,15}),[^;]*;NVRM: Xid"
              + " \\((?:PCI:)?(\\p{XDigit}{4,8}:\\p{XDigit}{2}:\\p{XDigit}{2})(?:\\.\\d)?(?:"
              + " [^)]*)?\\): (\\d{1,4})\\b");

  /** The kernel refuses a read that is too small for a record. */
  private static final int READ_BYTES = 16 << 10;

  private static final Duration PAUSE = Duration.ofSeconds(1);

  private record Logged(int xid, long nanos) {}

  private final Duration memory;
  private final LongSupplier nanosSinceBoot;

  // All three maps are keyed by bus ID.
  private final Map<String, Logged> suspect = new HashMap<>();
  private final Map<String, Logged> awaitingReset = new HashMap<>();

  /** When the driver itself said that the GPU needs the reset. */
  private final Map<String, Long> confirmedAt = new HashMap<>();

  /** An Xid that needs no reset keeps its GPU unhealthy for the duration {@code memory}. */
  public XidLog(Duration memory, LongSupplier nanosSinceBoot) {
    this.memory = memory;
    this.nanosSinceBoot = nanosSinceBoot;
  }

  /**
   * Returns the GPU's fault as the rest of a sentence, such as "has had Xid 79", or empty if it has
   * none.
   */
  synchronized Optional<String> fault(String busId) {
    return Optional.ofNullable(awaitingReset.get(busId))
        .map(logged -> "has had Xid " + logged.xid() + ", and needs a reset")
        .or(
            () ->
                Optional.ofNullable(suspect.get(busId))
                    .filter(logged -> isRecent(logged.nanos()))
                    .map(logged -> "has had Xid " + logged.xid()));
  }

  /**
   * Records the recovery action that a scan found. A reset leaves no line in the log, so it is
   * detected when the driver first reports the GPU as faulty and later as healthy.
   */
  synchronized void scanned(String busId, GpuIdentity.Recovery recovery) {
    if (!awaitingReset.containsKey(busId)) {
      return;
    }
    Long confirmed = confirmedAt.get(busId);
    if (recovery == GpuIdentity.Recovery.RESET) {
      // The time is backdated, so that the next scan that finds the GPU healthy clears the fault at
      // once.
      confirmedAt.put(busId, nanosSinceBoot.getAsLong() - memory.toNanos());
    } else if (recovery == GpuIdentity.Recovery.NONE && confirmed != null && !isRecent(confirmed)) {
      forget(busId);
    }
  }

  /**
   * Handles one record of the kernel's log. Only a record from the backlog is dated by its own
   * timestamp, as the kernel's clock drifts from ours over months.
   */
  synchronized void note(String record, boolean isOld) {
    if (DRIVER_LOADED.matcher(record).lookingAt()) {
      List.of(suspect, awaitingReset, confirmedAt).forEach(Map::clear);
    }
    Matcher parts = RECORD.matcher(record);
    if (parts.lookingAt()) {
      long now = nanosSinceBoot.getAsLong();
      var logged =
          new Logged(
              Integer.parseInt(parts.group(3)),
              isOld ? Math.min(now, Long.parseLong(parts.group(1)) * 1000) : now);
      BusId.normalise(parts.group(2) + ".0")
          .ifPresent(busId -> note(busId, logged, record.substring(parts.end())));
    }
  }

  private void note(String busId, Logged logged, String message) {
    Matcher action = NEW_ACTION.matcher(message);
    if (logged.xid() == RECOVERY_ACTION_CHANGED && action.find()) {
      noteAction(busId, logged, Long.parseLong(action.group(1), 16));
      return;
    }
    switch (XidCatalog.severity(logged.xid(), message)) {
      case HARMLESS -> {}
      case SUSPECT -> suspect.put(busId, logged);
      case NEEDS_RESET -> awaitingReset.putIfAbsent(busId, logged);
    }
  }

  private void noteAction(String busId, Logged logged, long action) {
    GpuIdentity.Recovery recovery = GpuIdentity.Recovery.ofAction(action);
    if (recovery == GpuIdentity.Recovery.RESET) {
      awaitingReset.putIfAbsent(busId, logged);
      confirmedAt.put(busId, logged.nanos());
    } else if (recovery == GpuIdentity.Recovery.DRAIN) {
      suspect.put(busId, logged);
    } else if (action == 0 && confirmedAt.containsKey(busId)) {
      forget(busId);
    } else {
      suspect.computeIfPresent(busId, (_, last) -> last.xid() == logged.xid() ? null : last);
    }
  }

  private void forget(String busId) {
    List.of(suspect, awaitingReset, confirmedAt).forEach(byBusId -> byBusId.remove(busId));
  }

  private boolean isRecent(long nanos) {
    return nanosSinceBoot.getAsLong() - nanos < memory.toNanos();
  }

  /**
   * Reads the kernel's log until interrupted. The first records, which arrive without a wait, are
   * the backlog since boot.
   */
  void follow(Path kmsg) {
    byte[] buffer = new byte[READ_BYTES];
    try (FileChannel log = FileChannel.open(kmsg)) {
      boolean inBacklog = true;
      while (true) {
        long asked = System.nanoTime();
        int count = read(log, buffer);
        inBacklog &= count >= 0 && System.nanoTime() - asked < PAUSE.toNanos();
        if (count > 0) {
          boolean isOld = inBacklog;
          new String(buffer, 0, count, UTF_8).lines().forEach(record -> note(record, isOld));
        } else {
          Thread.sleep(PAUSE);
        }
      }
    } catch (IOException e) {
      LOG.warn("Xids go unnoticed, as the kernel's log cannot be opened: {}", e.toString());
    } catch (InterruptedException e) {
      LOG.debug("stopped");
    }
  }

  private static int read(FileChannel log, byte[] buffer) {
    try {
      return log.read(ByteBuffer.wrap(buffer));
    } catch (IOException e) {
      // One read fails when records were overwritten before we came to them.
      return 0;
    }
  }
}
