package dev.gputopo.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.result.Finding;
import dev.gputopo.operator.certificate.ServingCertificate;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookBuilder;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class WebhookChecksTest {
  private static final Instant ISSUED = Instant.parse("2026-01-02T00:00:00Z");
  private static final String BUNDLE =
      ServingCertificate.selfSigned("webhook", ISSUED, Duration.ofDays(100)).caBundle();

  private static String judged(String bundle, int day, boolean answered) {
    Finding found =
        new WebhookChecks(
                null,
                new MutatingWebhookBuilder()
                    .withNewClientConfig()
                    .withCaBundle(bundle)
                    .endClientConfig()
                    .build())
            .certificate(ISSUED.plus(Duration.ofDays(day)), answered, new Hits())
            .finding(JobFacts.ofLogs(LogFacts.none(), ""));
    return found.level().text() + " " + found.cause();
  }

  @Test
  void onlyAnAnswerShowsThatTheCertificateIsTrusted() {
    assertThat(judged(BUNDLE, 1, true)).startsWith("ok").contains("is trusted until");
    assertThat(judged(BUNDLE, 1, false)).doesNotContain("is trusted");
  }

  @Test
  void aBundleOutsideItsTimeIsAProblem() {
    assertThat(judged(BUNDLE, -5, false)).startsWith("problem").contains("not valid before");
    assertThat(judged(BUNDLE, 95, true)).startsWith("problem").contains("expires");
    assertThat(judged(BUNDLE, 101, false)).startsWith("problem").contains("expired");
    assertThat(judged("", 1, false)).startsWith("problem").contains("no caBundle");
  }
}
