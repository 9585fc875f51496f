package dev.gputopo.e2e.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.core.Keys;
import dev.gputopo.e2e.support.ClusterTest;
import dev.gputopo.e2e.support.RestClient;
import dev.gputopo.e2e.support.Shell;
import dev.gputopo.operator.certificate.ServingCertificate;
import io.fabric8.kubernetes.api.model.EventBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookConfiguration;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** {@code doctor} for an installation, a node and a pod. */
class DoctorTest extends ClusterTest {
  /** Each finding that is more than {@code ok}, as "level check subject". */
  static List<String> doctor(String... args) {
    Shell run =
        inProcess(
            cluster.kubeconfig(),
            "",
            Stream.concat(Stream.of("doctor", "-o", "json"), Stream.of(args))
                .toArray(String[]::new));
    JsonNode report = RestClient.parse(run.out().getBytes(UTF_8));
    assertThat(run.code()).as(run.err()).isEqualTo(report.path("needsAction").asBoolean() ? 1 : 0);
    return report
        .get("findings")
        .valueStream()
        .filter(found -> !found.get("level").asText().equals("ok"))
        .map(
            found ->
                Stream.of("level", "check", "subject")
                    .map(field -> found.get(field).asText())
                    .collect(joining(" "))
                    .strip())
        .toList();
  }

  private static String about(String pod) {
    return gputopo("", "doctor", "pod", pod).out().replaceAll("\\s+", " ");
  }

  @Test
  void anInstallationIsCheckedFromTheWebhookToTheNodes() {
    addNodes("hgx-h100");
    await().until(() -> doctor().equals(List.of("problem policy", "note agents")));
    client
        .resource(
            policyYaml(
                "picky",
                "{podSelector: {matchExpressions: [{key: team, operator: In, values: [a]}]},"
                    + " minGpus: 4}"))
        .create();
    await()
        .untilAsserted(
            () ->
                assertThat(gputopo("", "doctor").succeeded().out())
                    .contains(
                        "a dry-run GPU pod in default was changed, under policy picky",
                        "is trusted until",
                        "match no GPU pod"));
    assertThat(client.pods().list().getItems()).isEmpty();

    client.resource(policyYaml("typo", "{namespaceSelector: {matchLabels: {taem: a}}}")).create();
    client
        .resource(policyYaml("zed", "{podSelector: {matchLabels: {team: a}}, priority: -1}"))
        .create();
    cluster.addNode("bare", 8);
    addNodes("gb200-rack-a");
    patchNode("gb200-rack-a", "{'labels':{'nvidia.com/gpu.clique':'other.1'}}");
    await()
        .untilAsserted(
            () ->
                assertThat(doctor())
                    .contains(
                        "problem policy-unmatched policy typo",
                        "problem policy-shadowed policy zed",
                        "problem topology bare",
                        "problem clique-mismatch gb200-rack-a"));
    assertThat(doctor("node", "gb200-rack-a"))
        .containsExactly("problem clique-mismatch gb200-rack-a", "note imex gb200-rack-a");
    assertThat(doctor("node/hgx-h100")).isEmpty();
  }

  @Test
  void aWebhookThatIsDownHasAnExpiredCertificateOrIsGoneIsAProblem() {
    applyPolicy("{}");
    var webhooks = client.resources(MutatingWebhookConfiguration.class).withName("gputopo");
    String expired =
        ServingCertificate.selfSigned(
                "127.0.0.1", Instant.now().minus(Duration.ofDays(9)), Duration.ofDays(1))
            .caBundle();
    MutatingWebhookConfiguration registered = webhooks.get();
    registered.getWebhooks().forEach(webhook -> webhook.getClientConfig().setCaBundle(expired));
    client.resource(registered).update();
    try {
      await()
          .untilAsserted(
              () -> assertThat(doctor()).contains("problem certificate", "problem webhook"));
    } finally {
      stopOperator();
      webhooks.delete();
    }
    assertThat(gputopo("", "doctor").out()).contains("webhook is not registered");
  }

  @Test
  void aGpuNodeWithoutAReadyAgentIsNamed() {
    addNodes("hgx-h100", "l40s-quad");
    Pod agent =
        client
            .resource(
                asking(vllm("agent"), "cpu", 1)
                    .editMetadata()
                    .addToLabels(
                        Map.of(
                            "app.kubernetes.io/name",
                            "gputopo",
                            "app.kubernetes.io/component",
                            "agent"))
                    .endMetadata()
                    .editSpec()
                    .withNodeName("hgx-h100")
                    .endSpec()
                    .build())
            .create();
    assertThat(doctor()).contains("problem agents hgx-h100, l40s-quad");
    client
        .resource(
            agent
                .edit()
                .editStatus()
                .addNewCondition()
                .withType("Ready")
                .withStatus("True")
                .endCondition()
                .endStatus()
                .build())
        .unlock()
        .updateStatus();
    assertThat(doctor()).contains("problem agents l40s-quad");
  }

  @Test
  void aPodIsToldWhatItGotAndWhatHurts() {
    addNodes("hgx-h100", "rtx3090-two-bridges");
    applyPolicy("{}");
    runOn("hgx-h100", vllm("fine"));
    assertThat(doctor("pod", "fine")).isEmpty();
    assertThat(about("fine"))
        .contains(
            "the profile nvlink on hgx-h100: all 8 GPUs form one NVLink mesh",
            "NCCL_P2P_LEVEL=NVL");

    runOn("hgx-h100", withEnv(vllm("slow"), "NCCL_P2P_DISABLE", "1"));
    assertThat(doctor("pod", "slow"))
        .containsExactly(
            "problem p2p-disabled container server", "problem small-shm container server");
    PodBuilder expandable =
        withEnv(vllm("saved"), "PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True");
    runOn("hgx-h100", expandable);
    assertThat(doctor("pod", "saved")).isEmpty();
    runOn(
        "hgx-h100",
        annotated(expandable, Keys.MODE, "Skip").editMetadata().withName("crashing").endMetadata());
    assertThat(doctor("pod/crashing"))
        .containsExactly("problem expandable-segments container server", "note untuned");
    for (String name : List.of("wide", "piped")) {
      runOn(
          "rtx3090-two-bridges",
          asking(vllm(name), "nvidia.com/gpu", 4)
              .editSpec()
              .editFirstContainer()
              .withCommand("vllm", "serve", "m")
              .withArgs(name.equals("wide") ? List.of("-tp", "4") : List.of("-tp", "2", "-pp", "2"))
              .endContainer()
              .endSpec());
    }
    assertThat(doctor("pod", "piped"))
        .containsExactly("note small-shm container server", "note bridges rtx3090-two-bridges");
    assertThat(doctor("pod", "wide"))
        .containsExactly(
            "problem small-shm container server", "problem bridges rtx3090-two-bridges");

    patchNode("hgx-h100", "{'annotations':{'gputopo.dev/mode':'ForceOff'}}");
    assertThat(doctor("pod", "fine"))
        .containsExactly("problem outdated", "note node-mode hgx-h100");
    assertThat(about("fine")).contains("NCCL_P2P_DISABLE: unset -> 1");
  }

  @Test
  void whatTheAuditsAndTheStatusKnowIsPassedOn() throws InterruptedException {
    addNodes("hgx-h100", "rtx3090-two-bridges");
    applyPolicy("{action: Audit}");
    Pod audited =
        runOn(
            "rtx3090-two-bridges",
            vllm("audited")
                .editSpec()
                .editFirstContainer()
                .addNewEnvFrom()
                .withNewSecretRef("s", true)
                .endEnvFrom()
                .endContainer()
                .endSpec());
    client
        .resource(
            new EventBuilder()
                .withNewMetadata()
                .withName("straddle")
                .endMetadata()
                .withReason(Keys.STRADDLE_REASON)
                .withMessage("Run this as root. It got GPUs [1, 2]")
                .withLastTimestamp(audited.getMetadata().getCreationTimestamp())
                .withNewInvolvedObject()
                .withKind("Node")
                .withName(audited.getSpec().getNodeName())
                .endInvolvedObject()
                .withNewRelated()
                .withKind("Pod")
                .withNamespace("default")
                .withName("audited")
                .endRelated()
                .build())
        .create();
    assertThat(doctor("pod", "audited"))
        .contains("problem straddle", "note audited", "note env-from");
    assertThat(gputopo("", "doctor", "pod", "audited").out())
        .contains("[1, 2]")
        .doesNotContain("as root");

    applyPolicy("{placement: {sameClique: Preferred}}");
    assertThat(about("audited"))
        .contains("it was only audited, and its policy now injects")
        .doesNotContain("Set action: Inject");
    runOn("hgx-h100", vllm("tuned"));
    Pod waiting = createUnscheduled(vllm("waiting"));
    stopOperator();
    bind(waiting, "hgx-h100");
    startOperator();
    patchNode("hgx-h100", "{'annotations':{'gputopo.dev/mode':'ForceOff'}}");
    await()
        .untilAsserted(
            () ->
                assertThat(String.join(", ", doctor()))
                    .contains(
                        "problem policy-placement", "problem pods-missed", "note pods-outdated"));
  }

  @Test
  void aPodIsToldWhyItGotNothing() throws InterruptedException {
    addNodes("hgx-h100");
    await().until(() -> labelsOfATrialPod().isEmpty());
    Pod early = runOn("hgx-h100", vllm("early"));
    assertThat(about("early")).startsWith("problem no policy selects the pod");
    await()
        .until(
            () ->
                Instant.now()
                    .isAfter(
                        Instant.parse(early.getMetadata().getCreationTimestamp()).plusSeconds(1)));
    applyPolicy("{}");
    assertThat(about("early")).contains("it is older than policy");
    runOn("hgx-h100", asking(vllm("small"), "nvidia.com/gpu", 1));
    assertThat(about("small"))
        .startsWith("note it is left alone: no container asks for the 2 GPUs");
    Pod waiting = createUnscheduled(vllm("waiting"));
    assertThat(doctor("pod", "waiting")).containsExactly("note unbound");

    // Its starting values are those of the only node that there was, and this one needs others.
    addNodes("rtx4090-pair");
    stopOperator();
    bind(waiting, "rtx4090-pair");
    runOn("hgx-h100", vllm("unseen"));
    assertThat(doctor("pod", "waiting")).contains("problem missed");
    assertThat(about("unseen")).contains("when it was created, the operator did not answer");
    assertThat(gputopo("", "doctor", "pod", "early", "-n", "other"))
        .matches(
            run ->
                run.code() == 2 && run.err().contains("no pod 'early' in the namespace 'other'"));
  }
}
