package dev.gputopo.operator.certificate;

import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Moves one replica from one certificate to the next without failing a call. The API server first
 * trusts both, then the new one is served, and much later the old one is no longer trusted.
 */
final class Rotation {
  /**
   * A new certificate is served after this wait, which lets every API server see the new caBundle.
   */
  static final Duration SETTLING = Duration.ofSeconds(5);

  /**
   * The old certificate stays trusted for this long, so that every replica can switch to the new
   * one, even if its watch had to reconnect.
   */
  static final Duration OVERLAP = Duration.ofMinutes(10);

  private @Nullable ServingCertificate served;
  private List<Object> lastSeen = List.of();
  private Instant unchangedSince = Instant.MIN;

  /**
   * Returns what the caBundle should hold.
   *
   * @param stored the Secret's certificate, if it is usable
   * @param trusted what the caBundle holds
   */
  List<X509Certificate> advance(
      Optional<ServingCertificate> stored, List<X509Certificate> trusted, Instant now) {
    List<Object> seen = List.of(stored, trusted);
    if (!seen.equals(lastSeen)) {
      lastSeen = seen;
      unchangedSince = now;
    }
    if (stored.isPresent() && trusted.containsAll(stored.get().authorities())) {
      if (!now.isBefore(unchangedSince.plus(SETTLING))) {
        served = stored.get();
      }
      if (!now.isBefore(unchangedSince.plus(OVERLAP))) {
        return stored.get().authorities();
      }
    }
    Stream<X509Certificate> needed =
        Stream.concat(served().stream(), stored.stream())
            .flatMap(certificate -> certificate.authorities().stream());
    return Stream.concat(trusted.stream(), needed).distinct().toList();
  }

  Optional<ServingCertificate> served() {
    return Optional.ofNullable(served);
  }
}
