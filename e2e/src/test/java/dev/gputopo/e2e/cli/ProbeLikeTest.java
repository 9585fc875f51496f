package dev.gputopo.e2e.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.core.Keys;
import dev.gputopo.e2e.support.ClusterTest;
import dev.gputopo.e2e.support.Shell;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * What {@code probe network --like} takes from a cluster, and what the API server makes of its
 * objects.
 */
class ProbeLikeTest extends ClusterTest {
  @AfterEach
  void deleteTheService() {
    client.services().withName("chat").delete();
  }

  @Test
  @Tag("oldest-kubernetes")
  void keepsTheQueueAndAPolicysLabelUnlessSomethingSelectsOnIt() {
    addNodes("hgx-h100");
    client
        .resource(
            policyYaml("team", "{podSelector: {matchLabels: {team: a, app: chat, tier: web}}}"))
        .create();
    kubectl(
            """
            apiVersion: v1
            kind: Service
            metadata: {name: chat}
            spec: {selector: {tier: web}, ports: [{port: 80}]}
            ---
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: chat, labels: {kueue.x-k8s.io/queue-name: serving}}
            spec:
              selector: {matchLabels: {app: chat}}
              template:
                metadata: {labels: {app: chat, team: a, tier: web, other: b}}
                spec: {containers: [{name: c, image: engine, command: [vllm, serve, m], resources: {limits: {nvidia.com/gpu: 8}}}]}
            """,
            "apply",
            "-f",
            "-")
        .succeeded();
    String pod =
        await()
            .until(() -> client.pods().list().getItems(), pods -> !pods.isEmpty())
            .getFirst()
            .getMetadata()
            .getName();

    Shell dryRun =
        gputopo("", "probe", "network", "--like", pod, "--nodes=2", "--image=ours", "--dry-run")
            .succeeded();

    JsonNode job =
        kubectl(
                dryRun.out(),
                "create",
                "--dry-run=server",
                "--validate=strict",
                "-f",
                "-",
                "-o",
                "json")
            .json();
    assertThat(job.at("/metadata/labels").path("kueue.x-k8s.io/queue-name").asText())
        .isEqualTo("serving");
    assertThat(job.at("/spec/template/metadata/labels").fieldNames())
        .toIterable()
        .contains("team")
        .doesNotContain("app", "tier", "other", "pod-template-hash", Keys.POLICY);
    assertThat(dryRun.out()).doesNotContain("kube-api-access", "NCCL_P2P");
    assertThat(dryRun.err()).contains("the label app,", "the label tier,");
    assertThat(gputopo("", "probe", "network", "--like", pod, "--nodes=2").err())
        .contains("--image");
  }
}
