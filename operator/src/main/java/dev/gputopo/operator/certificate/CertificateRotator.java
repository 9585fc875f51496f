package dev.gputopo.operator.certificate;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.core.BadInputException;
import dev.gputopo.operator.cache.ApiErrors;
import dev.gputopo.operator.cache.Informers;
import dev.gputopo.operator.cache.ResourceCache;
import dev.gputopo.operator.cache.ResourceQuery;
import dev.gputopo.operator.cache.ServerSideApply;
import dev.gputopo.operator.installation.Installation;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhook;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookConfiguration;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.net.HttpURLConnection;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a valid certificate in the Secret that the replicas share, keeps the API server trusting
 * it, and has this replica serve it. Every replica runs one. If two replicas write at once, the
 * second gets a conflict.
 */
public final class CertificateRotator implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(CertificateRotator.class);
  private static final Duration VALIDITY = Duration.ofDays(365);
  private static final Duration TICK = Duration.ofMillis(500);
  private static final Duration AFTER_A_REFUSAL = Duration.ofSeconds(5);

  private final KubernetesClient client;
  private final Installation installation;
  private final ReloadableKeyManager tls;
  private final ResourceCache<Secret> secret;
  private final ResourceCache<MutatingWebhookConfiguration> webhooks;
  private final Rotation rotation = new Rotation();
  private final Thread thread = Thread.ofVirtual().name("certificates").unstarted(this::run);

  private Map<String, String> lastData = Map.of();
  private Optional<ServingCertificate> stored = Optional.empty();
  private volatile String lastProblem = "";
  private volatile boolean serving;

  public CertificateRotator(
      KubernetesClient client,
      Informers informers,
      Installation installation,
      ReloadableKeyManager tls) {
    this.client = client;
    this.installation = installation;
    this.tls = tls;
    secret =
        informers.create(
            ResourceQuery.of("", "v1", "secrets")
                .inNamespace(installation.namespace())
                .named(installation.name()),
            Secret.class);
    webhooks =
        informers.create(
            ResourceQuery.of("admissionregistration.k8s.io", "v1", "mutatingwebhookconfigurations")
                .named(installation.name()),
            MutatingWebhookConfiguration.class);
  }

  public void start() {
    secret.start();
    webhooks.start();
    thread.start();
  }

  public boolean hasDied() {
    return thread.getState() == Thread.State.TERMINATED;
  }

  public Optional<String> whyNotReady() {
    for (ResourceCache<?> cache : List.of(secret, webhooks)) {
      if (!cache.hasSynced()) {
        return Optional.of(cache.waitingFor());
      }
    }
    if (!serving) {
      return Optional.of(
          lastProblem.isEmpty()
              ? "the API server does not trust the certificate yet"
              : lastProblem);
    }
    Instant expiry = tls.current().expiry();
    return Instant.now().isAfter(expiry)
        ? Optional.of("the certificate expired at " + expiry)
        : Optional.empty();
  }

  @Override
  public void close() {
    thread.interrupt();
  }

  private void run() {
    try {
      secret.awaitSync();
      webhooks.awaitSync();
      while (true) {
        Thread.sleep(round());
      }
    } catch (InterruptedException e) {
      LOG.debug("stopped");
    }
  }

  /** Returns the pause before the next round. */
  private Duration round() {
    Instant now = Instant.now();
    var problems = new ArrayList<String>();
    Duration pause = TICK;
    // Even with an unusable Secret, the caBundle must go on trusting the certificate in use.
    for (Consumer<Instant> step :
        List.<Consumer<Instant>>of(this::reconcileSecret, this::reconcileCaBundle)) {
      try {
        step.accept(now);
      } catch (BadInputException e) {
        problems.add(String.valueOf(e.getMessage()));
      } catch (RuntimeException e) {
        if (!(e instanceof KubernetesClientException refusal
            && refusal.getCode() == HttpURLConnection.HTTP_CONFLICT)) {
          problems.add("cannot update the certificate: " + ApiErrors.describe(e));
          pause = AFTER_A_REFUSAL;
        }
      }
    }
    String problem = String.join("; ", problems);
    if (!problem.isEmpty()
        && !problem.equals(lastProblem)
        && !Thread.currentThread().isInterrupted()) {
      LOG.warn(problem);
    }
    lastProblem = problem;
    return pause;
  }

  private void reconcileSecret(Instant now) {
    Secret found = only(secret, "Secret");
    String why = "the old one is due for renewal";
    try {
      if (stored.isEmpty() || !found.getData().equals(lastData)) {
        lastData = found.getData();
        stored = Optional.empty();
        stored = Optional.of(ServingCertificate.read(lastData, installation.host(), now));
      }
    } catch (BadInputException e) {
      if (installation.externalCertificate()) {
        throw new BadInputException(
            "cannot use the Secret %s: %s".formatted(installation.name(), e.getMessage()), e);
      }
      why = "the Secret " + installation.name() + " was unusable: " + e.getMessage();
    }
    if (!installation.externalCertificate()
        && stored.filter(usable -> !usable.isDue(now)).isEmpty()) {
      patch(
          found,
          Map.of(
              "data",
              ServingCertificate.selfSigned(installation.host(), now, VALIDITY).secretData()));
      LOG.info("made a new certificate, as {}", why);
    }
  }

  private void reconcileCaBundle(Instant now) {
    MutatingWebhookConfiguration found = only(webhooks, "MutatingWebhookConfiguration");
    List<List<X509Certificate>> bundles =
        found.getWebhooks().stream().map(CertificateRotator::trustedBy).distinct().toList();
    List<X509Certificate> trusted = bundles.size() == 1 ? bundles.getFirst() : List.of();
    List<X509Certificate> wanted = rotation.advance(stored, trusted, now);
    rotation
        .served()
        .filter(next -> !next.equals(tls.current()))
        .ifPresent(
            next -> {
              tls.serve(next);
              serving = true;
              LOG.atInfo().addKeyValue("expires", next.expiry()).log("serving " + next);
            });
    if (!wanted.equals(trusted)) {
      Map<String, String> clientConfig = Map.of("caBundle", Pem.ofCertificates(wanted));
      patch(
          found,
          Map.of(
              "webhooks",
              found.getWebhooks().stream()
                  .map(webhook -> Map.of("name", webhook.getName(), "clientConfig", clientConfig))
                  .toList()));
    }
  }

  /** Sets only fields that the chart leaves out, so that no GitOps tool sees drift. */
  private void patch(HasMetadata seen, Map<String, Object> fields) {
    var patch = new HashMap<>(fields);
    patch.put("metadata", Map.of("resourceVersion", seen.getMetadata().getResourceVersion()));
    client
        .resource(seen)
        .patch(
            new PatchContext.Builder()
                .withPatchType(PatchType.STRATEGIC_MERGE)
                .withFieldManager(ServerSideApply.FIELD_MANAGER)
                .build(),
            client.getKubernetesSerialization().asJson(patch));
  }

  private <T> T only(ResourceCache<T> cache, String kind) {
    return cache.values().stream()
        .findAny()
        .orElseThrow(
            () ->
                new BadInputException(
                    "there is no %s %s; installing the chart again brings it back"
                        .formatted(kind, installation.name())));
  }

  private static List<X509Certificate> trustedBy(MutatingWebhook webhook) {
    try {
      return Pem.certificates(
          "caBundle", requireNonNullElse(webhook.getClientConfig().getCaBundle(), ""));
    } catch (BadInputException e) {
      return List.of();
    }
  }
}
