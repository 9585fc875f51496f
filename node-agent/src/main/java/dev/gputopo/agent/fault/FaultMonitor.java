package dev.gputopo.agent.fault;

import dev.gputopo.agent.health.FaultMetrics;
import dev.gputopo.agent.publish.FaultsAnnotation;
import dev.gputopo.agent.publish.NodeClient;
import dev.gputopo.agent.scan.LocalTopologySource;
import dev.gputopo.agent.scan.Scan;
import dev.gputopo.core.hardware.RecentFaults;
import dev.gputopo.core.text.Excerpt;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Watches for throttling and link errors after each scan. Nothing here changes a label. */
public final class FaultMonitor implements Consumer<Scan> {
  private static final Logger LOG = LoggerFactory.getLogger(FaultMonitor.class);

  /**
   * The counters are cumulative, so reading them only once in this many scans misses nothing and
   * costs little.
   */
  private static final int SCANS_FOR_A_READING = 5;

  private final LocalTopologySource source;
  private final Optional<FaultsAnnotation> annotation;
  private final FaultDetector detector;
  private final InstantSource clock;
  private long scans;

  public FaultMonitor(
      LocalTopologySource source,
      Optional<NodeClient> node,
      FaultMetrics metrics,
      InstantSource clock) {
    this.source = source;
    this.clock = clock;
    annotation = node.map(FaultsAnnotation::new);
    detector = new FaultDetector(metrics);
    source.askForCounters(true);
  }

  @Override
  public void accept(Scan scan) {
    boolean due = scans++ % SCANS_FOR_A_READING == 0;
    source.askForCounters(scans % SCANS_FOR_A_READING == 0);
    if (!due) {
      return;
    }
    try {
      Instant now = clock.instant().truncatedTo(ChronoUnit.SECONDS);
      List<RecentFaults.Fault> faults =
          scan.found() == null
              ? List.of()
              : detector.judge(source.counters(scan.capture().topology()), now);
      annotation.ifPresent(stored -> stored.update(faults, now));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (RuntimeException e) {
      LOG.atWarn()
          .addKeyValue("error", Excerpt.line(e.toString()))
          .log("cannot publish the recent faults");
    }
  }
}
