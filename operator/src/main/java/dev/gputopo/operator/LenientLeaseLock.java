package dev.gputopo.operator;

import dev.gputopo.operator.cache.FailureLog;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseSpec;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.extended.leaderelection.resourcelock.LeaderElectionRecord;
import io.fabric8.kubernetes.client.extended.leaderelection.resourcelock.LeaseLock;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * A Lease lock that keeps working however the Lease is edited. fabric8's elector stops permanently
 * on any exception other than a {@link KubernetesClientException}, such as the one that a missing
 * field causes.
 */
final class LenientLeaseLock extends LeaseLock {
  /** A renewal time that is further in the future than this cannot be explained by clock skew. */
  private static final Duration MAX_SKEW = Duration.ofMinutes(10);

  private final Duration duration;
  private final FailureLog failures =
      new FailureLog(LoggerFactory.getLogger(LeaderElection.class), "use the Lease");

  LenientLeaseLock(String namespace, String name, String identity, Duration duration) {
    super(namespace, name, identity);
    this.duration = duration;
  }

  @Override
  public synchronized @Nullable LeaderElectionRecord get(KubernetesClient client) {
    LeaderElectionRecord record = call(() -> super.get(client));
    if (record != null && !Objects.equals(record.getHolderIdentity(), identity())) {
      failures.succeeded();
    }
    return record;
  }

  @Override
  public synchronized void create(KubernetesClient client, LeaderElectionRecord record) {
    write(() -> super.create(client, record));
  }

  @Override
  public synchronized void update(KubernetesClient client, LeaderElectionRecord record) {
    write(() -> super.update(client, record));
  }

  /** Treats a Lease that lacks a field, or would never expire, as having no holder. */
  @Override
  protected LeaderElectionRecord toRecord(Lease lease) {
    LeaseSpec spec = Objects.requireNonNullElseGet(lease.getSpec(), LeaseSpec::new);
    ZonedDateTime now = ZonedDateTime.now(ZoneOffset.UTC);
    int transitions = Objects.requireNonNullElse(spec.getLeaseTransitions(), 0);
    if (spec.getLeaseDurationSeconds() == null
        || spec.getAcquireTime() == null
        || spec.getRenewTime() == null
        || spec.getRenewTime().isAfter(now.plus(MAX_SKEW))) {
      return new LeaderElectionRecord(null, duration, now, now, transitions);
    }
    return new LeaderElectionRecord(
        spec.getHolderIdentity(),
        Duration.ofSeconds(Math.min(spec.getLeaseDurationSeconds(), duration.toSeconds())),
        spec.getAcquireTime(),
        spec.getRenewTime(),
        transitions);
  }

  private void write(Runnable request) {
    call(
        () -> {
          request.run();
          return null;
        });
    failures.succeeded();
  }

  private @Nullable LeaderElectionRecord call(Supplier<@Nullable LeaderElectionRecord> request) {
    try {
      return request.get();
    } catch (KubernetesClientException e) {
      if (e.getCode() != HttpURLConnection.HTTP_CONFLICT) {
        failures.failed(e);
      }
      throw e;
    } catch (RuntimeException e) {
      failures.failed(e);
      throw new KubernetesClientException("cannot use the Lease", e);
    }
  }
}
