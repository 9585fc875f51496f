package dev.gputopo.e2e.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gputopo.core.Keys;
import dev.gputopo.e2e.support.Chart;
import dev.gputopo.e2e.support.ClusterTest;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** {@code pods} during a roll-out. */
class PodsTest extends ClusterTest {
  private static List<String> states(String... options) {
    return gputopo(
            "",
            Stream.concat(Stream.of("pods", "-o", "json"), Stream.of(options))
                .toArray(String[]::new))
        .json()
        .get("pods")
        .valueStream()
        .map(pod -> pod.get("name").asText() + " " + pod.get("state").asText())
        .toList();
  }

  @Test
  void eachGpuPodWithANodeHasItsStateAndWhatARestartWouldChange() {
    addNodes("hgx-h100", "l40s-quad");
    runOn("hgx-h100", vllm("early"));
    applyPolicy("{}");
    runOn("hgx-h100", vllm("fine").editMetadata().addToLabels("app", "chat").endMetadata());
    runOn("l40s-quad", vllm("stale"));
    runOn(
        "l40s-quad",
        annotated(vllm("ray"), Keys.MODE, "ForceOff")
            .editSpec()
            .editFirstContainer()
            .withImage("rayproject/ray-llm:2")
            .withCommand("ray", "start")
            .withArgs("--block")
            .endContainer()
            .endSpec());
    runOn("hgx-h100", annotated(vllm("skipped"), Keys.MODE, "Skip"));
    runOn("hgx-h100", asking(vllm("no-gpu"), "example.com/nic", 1));
    createUnscheduled(vllm("pending"));
    applyPolicy("{pcieP2P: Reported}");
    String policy = labelsOfATrialPod().get(Keys.POLICY);

    assertThat(states())
        .containsExactly(
            "early missed",
            "fine tuned",
            "ray partly-tuned",
            "skipped unselected",
            "stale outdated");
    assertThat(states("-l", "app=chat")).containsExactly("fine tuned");
    assertThat(states("-n", "kube-system")).isEmpty();
    assertThat(gputopo("", "pods", "-A", "-o", "wide").succeeded().out())
        .containsPattern("default +stale +l40s-quad +outdated .*NCCL_P2P_DISABLE: 1 -> ")
        .containsPattern("early +hgx-h100 +missed +" + policy + " .*NCCL_P2P_LEVEL: unset -> NVL")
        .contains(
            "opts out", "ray: container 'server': custom all-reduce stays on", "5 GPU pods: ");
    assertThat(gputopo("", "pods", "-l", "a in b").code()).isEqualTo(2);
  }

  @Test
  void anAuditPolicyIsSummedUpAlsoForOlderPods() {
    addNodes("hgx-h100", "l40s-quad");
    runOn("l40s-quad", vllm("older"));
    applyPolicy("{action: Audit}");
    runOn("l40s-quad", vllm("a"));
    runOn("hgx-h100", vllm("b"));

    assertThat(states()).containsExactly("a audited", "b audited", "older audited");
    assertThat(gputopo("", "pods").succeeded().out())
        .contains(
            "would change 3 of 3 audited pods",
            "Custom all-reduce would be turned off in default/a, default/older.")
        .containsPattern("b +hgx-h100 +audited .*if enforced: NCCL_P2P_LEVEL: unset -> NVL")
        .containsPattern("2 pods +NCCL_P2P_DISABLE=1")
        .containsPattern("1 pod +NCCL_P2P_LEVEL=NVL");
  }

  @Test
  void theChartsViewRoleIsEnough() {
    addNodes("hgx-h100");
    applyPolicy("{}");
    runOn("hgx-h100", vllm("a"));
    String role = Chart.render().get("ClusterRole/gputopo-view").toString();
    kubectl(role, "create", "-f", "-").succeeded();
    kubectl("", "create", "clusterrolebinding", "viewer", "--clusterrole=view", "--user=viewer")
        .succeeded();
    try {
      await().until(() -> gputopo("", "pods", "--as=viewer").code() == 0);

      assertThat(states("-A", "--as=viewer")).containsExactly("a tuned");
      assertThat(gputopo("", "fleet", "--as=viewer").succeeded().err()).isEmpty();
      gputopo(
              "",
              "explain",
              "--strict",
              "--fleet",
              "-f",
              "k8s/examples/vllm-deployment.yaml",
              "--as=viewer")
          .succeeded();
      gputopo("", "doctor", "--as=viewer").succeeded();
    } finally {
      kubectl("", "delete", "clusterrolebinding/viewer", "clusterrole/gputopo-view").succeeded();
    }
  }

  @Test
  void aPolicyIsPreviewedAndNothingIsWritten() {
    addNodes("hgx-h100", "l40s-quad");
    applyPolicy("{}");
    String name = labelsOfATrialPod().get(Keys.POLICY);
    runOn("hgx-h100", vllm("a"));
    runOn("l40s-quad", vllm("b"));
    Supplier<String> stored =
        () ->
            kubectl(
                    "",
                    "get",
                    "pods,gtp",
                    "-o",
                    "jsonpath={.items[*].spec}{.items[*].metadata.annotations}")
                .out();
    String before = stored.get();

    String preview =
        gputopo(policyYaml(name, "{pcieP2P: Reported}"), "pods", "--policy", "-").succeeded().out();

    assertThat(preview)
        .contains("would change 1 of 2 pods")
        .containsPattern("b +l40s-quad +tuned .*pcie-p2p .*NCCL_P2P_DISABLE: 1 -> unset")
        .containsPattern("1 pod +NCCL_P2P_DISABLE unset")
        .containsPattern("1 of 1 +4 x GPU, PCIe only +.*NCCL_P2P_DISABLE")
        .containsPattern("0 of 1 +8 x GPU, NVSwitch");
    assertThat(
            gputopo(policyYaml(name, "{mode: ForceOff}"), "pods", "--policy", "-", "-o", "json")
                .json()
                .at("/preview/loseCustomAllReduce")
                .toString())
        .isEqualTo("[\"default/a\"]");
    assertThat(gputopo(policyYaml("z", "{mode: ForceOff}"), "pods", "--policy", "-"))
        .matches(
            run ->
                run.err().contains(name + " outranks it") && run.out().contains("change 0 of 2"));
    assertThat(gputopo(policyYaml("a", "{action: Audit}"), "pods", "--policy", "-").err())
        .contains("It outranks " + name);
    assertThat(stored.get()).isEqualTo(before);
  }

  @Test
  void anAuditPolicyThatTakesEnforcedPodsSaysSo() {
    addNodes("hgx-h100");
    applyPolicy("{podSelector: {matchExpressions: [{key: team, operator: NotIn, values: [b]}]}}");
    client
        .resource(
            policyYaml(
                "apart", "{action: Audit, priority: 9, podSelector: {matchLabels: {team: b}}}"))
        .create();
    client
        .resource(
            policyYaml(
                "trial", "{action: Audit, priority: 9, podSelector: {matchLabels: {team: a}}}"))
        .create();

    await()
        .until(
            () ->
                kubectl("", "get", "gtp", "trial", "-o", "yaml")
                    .out()
                    .contains("TakesEnforcedPods"));

    assertThat(gputopo("", "doctor").out())
        .containsOnlyOnce("It outranks")
        .containsPattern("problem +policy trial: It outranks");
  }

  @Test
  void doctorPassesOverWhatAPodAcceptsAndSaysSo() throws IOException {
    addNodes("hgx-h100");
    applyPolicy("{}");
    runOn("hgx-h100", withEnv(vllm("a"), "NCCL_P2P_DISABLE", "1"));
    assertThat(gputopo("", "doctor", "pod", "a", "--no-logs", "-o", "json").findings())
        .contains("problem p2p-disabled container server");

    kubectl("", "annotate", "pod", "a", Keys.IGNORE + "=p2p-disabled, small-shm").succeeded();

    assertThat(gputopo("", "doctor", "pod", "a", "--no-logs").succeeded().out())
        .contains("the finding p2p-disabled, which");
    assertThat(gputopo("", "doctor").out()).doesNotContain("NCCL_P2P_DISABLE");
  }
}
