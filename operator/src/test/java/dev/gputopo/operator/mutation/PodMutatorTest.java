package dev.gputopo.operator.mutation;

import static dev.gputopo.operator.mutation.Pods.VLLM;
import static dev.gputopo.operator.mutation.Pods.cluster;
import static dev.gputopo.operator.mutation.Pods.pod;
import static dev.gputopo.operator.mutation.Pods.policy;
import static dev.gputopo.operator.mutation.Pods.settle;
import static dev.gputopo.operator.mutation.Pods.stored;
import static dev.gputopo.operator.mutation.Pods.yaml;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.operator.mutation.plan.ContainerPlan;
import dev.gputopo.operator.mutation.plan.Plan;
import dev.gputopo.operator.mutation.pod.ContainerJson;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.SharedMemory;
import dev.gputopo.operator.policy.Policy;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PodMutatorTest {
  private static final Policy DEFAULT = policy("default", "{}");

  @Test
  void theHighestPriorityWinsThenTheFirstName() {
    Policy other = policy("a", "{priority: 9, podSelector: {matchLabels: {team: x}}}");
    Outcome outcome =
        settle(
            pod(VLLM),
            "hgx-h100",
            other,
            policy("b", "{priority: -1}"),
            policy("d", "{}"),
            policy("c", "{}"));

    assertThat(outcome.decisions().getFirst().policy()).isEqualTo("c");
  }

  @Test
  void policiesNeverMerge() {
    Outcome outcome =
        settle(pod(VLLM), "hgx-h100", DEFAULT, policy("large", "{priority: 1, minGpus: 4}"));

    assertThat(outcome.pod()).isEqualTo(pod(VLLM));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "{key: team, operator: In, values: [a, b]} | true",
        "{key: team, operator: NotIn, values: [a]} | false",
        "{key: tier, operator: NotIn, values: [a]} | true",
        "{key: tier, operator: Exists} | false",
        "{key: gputopo.dev/policy, operator: DoesNotExist} | true"
      })
  void selectorsHoldAtBothSteps(String requirement, boolean selected) {
    ObjectNode pod = pod(VLLM);
    pod.withObject("/metadata/labels").put("team", "a");
    Outcome outcome =
        settle(
            pod,
            "hgx-h100",
            policy("p", "{podSelector: {matchExpressions: [" + requirement + "]}}"));

    assertThat(new PodJson(outcome.pod()).annotations().containsKey(Keys.SETTLED))
        .isEqualTo(selected);
  }

  @Test
  void eachContainerHasItsOwnSlotsAndThePodItsLargestOnesProfile() {
    String small =
        "{name: small, env: [{name: NVLINK_MODE, value: force_off}], resources: {limits:"
            + " {nvidia.com/gpu: 2}}}";
    Outcome outcome =
        settle(
            pod(small, "{name: big, resources: {limits: {nvidia.com/gpu: '4'}}}"),
            "hgx-h100",
            DEFAULT);

    assertThat(new PodJson(outcome.pod()).annotations())
        .containsEntry("gputopo.dev/small.p2p-disable", "1")
        .containsEntry("gputopo.dev/big.p2p-disable", "0")
        .containsEntry(Keys.PROFILE, "nvlink");
  }

  @Test
  void bindingFillsOnlyTheSlotsMadeAtCreation() {
    Policy before = policy("p", "{leaveAlone: [NCCL_P2P_LEVEL]}");
    ObjectNode created =
        new PodMutator(cluster("hgx-h100", before)).atCreation(pod(VLLM), "default").pod();
    Plan bound =
        new PodMutator(cluster("rtx4090-pair", policy("p", "{}")))
            .atBinding(stored(created), "node")
            .orElseThrow();

    assertThat(bound.containers().getFirst().values())
        .containsOnlyKeys(Slot.ALLOCATOR, Slot.ENGINE_FLAG);
    assertThat(bound.shm()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"{action: Audit}", "{podSelector: {matchLabels: {a: b}}}"})
  void aPolicyThatNoLongerAppliesLeavesTheDefaults(String changed) {
    ObjectNode created =
        new PodMutator(cluster("rtx4090-pair", DEFAULT)).atCreation(pod(VLLM), "default").pod();
    assertThat(
            new PodMutator(cluster("rtx4090-pair", policy("default", changed)))
                .atBinding(stored(created), "node"))
        .isEmpty();
  }

  @Test
  void anAuditRecordsTheValuesAndLeavesTheSpec() {
    Outcome outcome =
        settle(
            pod(VLLM),
            "rtx4090-pair",
            policy("p", "{action: Audit, placement: {nvlink: Required}}"));

    assertThat(outcome.pod().get("spec")).isEqualTo(pod(VLLM).get("spec"));
    assertThat(new PodJson(outcome.pod()).annotations().get(Keys.AUDIT))
        .contains("NCCL_P2P_DISABLE=1", AllReduceFlag.OPTION);
  }

  @Test
  void aCopyThatIsNoLongerTunedLosesTheOtherNodesValues() {
    ObjectNode mutated = settle(pod(VLLM), "rtx4090-pair", DEFAULT).pod();

    assertThat(settle(mutated, "hgx-h100").pod()).isEqualTo(pod(VLLM));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "{} | true",
        "{nodeSelector: {gputopo.dev/nvlink: full}} | false",
        "[{matchExpressions: [{key: gputopo.dev/mesh-size, operator: Gt, values: ['1']}]}] | false",
        "[{}, {matchExpressions: [{key: gputopo.dev/mesh-size, operator: Lt, values: ['2']}]}] |"
            + " true",
        "[{matchFields: [{key: metadata.name, operator: NotIn, values: [node]}]}] | false"
      })
  void withoutAStandInOnlyNodesThatThePodMayLandOnCount(String placement, boolean flagged) {
    ObjectNode pod = pod(VLLM.replace("m]", "--config, a.yaml]"));
    String affinity =
        "{affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:"
            + " {nodeSelectorTerms: "
            + placement
            + "}}}}";
    pod.withObject("/spec").setAll(yaml(placement.startsWith("[") ? affinity : placement));

    assertThat(
            new TestCluster(DEFAULT)
                .add("node", "rtx4090-pair")
                .add("other", "hgx-h100")
                .preview(pod, "node")
                .decisions()
                .getFirst()
                .argv()
                .contains(AllReduceFlag.OPTION))
        .isEqualTo(flagged);
  }

  @Test
  void aRequiredMeshJoinsEachOfTheUsersTerms() {
    ObjectNode pod = pod(VLLM);
    String terms =
        "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";
    pod.withArray(terms)
        .add(yaml("{matchExpressions: [{key: a, operator: Exists}]}"))
        .add(yaml("{matchFields: [{key: b}]}"))
        .add(yaml("{}"));
    JsonNode mesh = yaml("{key: gputopo.dev/mesh-size, operator: Gt, values: ['1']}");
    JsonNode result =
        settle(pod, "hgx-h100", policy("p", "{placement: {nvlink: Required}}")).pod().at(terms);

    assertThat(result.at("/0/matchExpressions/1")).isEqualTo(mesh);
    assertThat(result.at("/1/matchExpressions/0")).isEqualTo(mesh);
    assertThat(result.get(2)).isEmpty();
  }

  @Test
  void aPolicysResourcesAddUpAndPartsOfAGpuNeverCount() {
    Policy listing =
        policy(
            "p",
            "{resourceNames: [example.com/a, example.com/b, nvidia.com/mig-1g.10gb,"
                + " nvidia.com/gpu.shared], allocator: {maxSplitSizeMb: 128}}");

    Outcome custom =
        settle(
            pod(
                "{name: c, resources: {limits: {example.com/a: 1, example.com/b: 2, nvidia.com/gpu:"
                    + " 4}}}"),
            "hgx-h100",
            listing);

    assertThat(custom.decisions())
        .singleElement()
        .matches(
            decision ->
                decision.gpus() == 3
                    && decision.env().get(Variables.ALLOCATOR).equals("max_split_size_mb:128"));
    assertThat(
            settle(
                    pod(
                        "{name: c, resources: {limits: {nvidia.com/mig-1g.10gb: 2,"
                            + " nvidia.com/gpu.shared: 2}}}"),
                    "hgx-h100",
                    listing)
                .decisions())
        .isEmpty();
  }

  @Test
  void onlySoManyConfigMapsAreRead() {
    ObjectNode pod = pod(VLLM);
    IntStream.rangeClosed(0, 32)
        .forEach(
            index ->
                pod.withArray("/spec/containers/0/envFrom")
                    .add(yaml("{configMapRef: {optional: true, name: m" + index + "}}")));

    assertThat(settle(pod, "hgx-h100", DEFAULT).warnings())
        .singleElement()
        .asString()
        .contains("'m32' is past the limit of 32");
  }

  @Test
  void aMountThatALaterWebhookAddsTakesThePlaceOfOurs() {
    Policy larger = policy("p", "{shmSize: 1Gi}");
    ObjectNode mutated = settle(pod(VLLM), "rtx4090-pair", larger).pod();
    mutated
        .withArray("/spec/containers/0/volumeMounts")
        .add(yaml("{name: theirs, mountPath: /dev/shm}"));

    Outcome again = settle(mutated, "rtx4090-pair", larger);

    assertThat(again.pod().toString()).contains("theirs").doesNotContain(SharedMemory.VOLUME);
    assertThat(again.warnings()).isEmpty();
  }

  @Test
  void aWrongEngineAnnotationIsNamedAndALeftAloneFlagKeepsAScript() {
    ObjectNode pod = pod(VLLM.replace("vllm, serve, m", "sh, -c, vllm serve m"));
    pod.withObject("/metadata/annotations")
        .put(Keys.ENGINE, "tgi")
        .put(Keys.LEAVE_ALONE, Variables.ENGINE_FLAG);

    Outcome outcome = settle(pod, "hgx-h100", DEFAULT);

    assertThat(outcome.warnings()).singleElement().asString().contains("'tgi' is ignored");
    assertThat(outcome.decisions().getFirst().argv()).containsExactly("sh", "-c", "vllm serve m");
  }

  @Test
  void systemAndStaticPodsAreLeftAlone() {
    ObjectNode mirror = pod(VLLM);
    mirror.withObject("/metadata/annotations").put("kubernetes.io/config.mirror", "x");

    assertThat(settle(mirror, "hgx-h100", DEFAULT).decisions()).isEmpty();
    assertThat(
            new PodMutator(cluster("hgx-h100", DEFAULT))
                .atCreation(pod(VLLM), "kube-system")
                .result()
                .plan())
        .isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"2, 2", "2000m, 2", "2.0, 2", "2e0, 2", "1e999999999, 0", "lots, 0"})
  void theGpuLimitIsAQuantity(String limit, int gpus) {
    assertThat(
            new ContainerJson(yaml("{resources: {limits: {nvidia.com/gpu: '" + limit + "'}}}"))
                .gpus())
        .isEqualTo(gpus);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{}",
        "{action: Audit}",
        "{shmSize: 1Gi, mnnvl: Enabled, placement: {nvlink: Required}}"
      })
  void whatTheOperatorKeepsOfAPodBindsAsTheWholePodDoes(String spec) {
    ObjectNode pod =
        pod(
            VLLM,
            """
            {name: script, image: a/b, command: [sh, -c], args: ['exec vllm serve $(M)'], env: [{name: M, value: m}], envFrom: [{secretRef: {name: s}}],
             securityContext: {privileged: true}, volumeMounts: [{name: v, mountPath: /dev/shm}], resources: {limits: {nvidia.com/gpu: 2}}}\
            """);
    pod.withObject("/metadata/labels").put("ray.io/cluster", "a");
    pod.withObject("/metadata/annotations")
        .put(Keys.LEAVE_ALONE, "NCCL_P2P_LEVEL," + "X".repeat(200))
        .put("other", "x".repeat(200));
    var tuner = new PodMutator(cluster("rtx4090-pair", policy("p", spec)));
    ObjectNode created = tuner.atCreation(pod, "default").pod();
    Plan bound = tuner.atBinding(stored(created), "node").orElseThrow();

    assertThat(bound.containers()).hasSize(2);
    assertThat(bound.containers())
        .map(ContainerPlan::settings)
        .isEqualTo(
            settle(pod, "rtx4090-pair", policy("p", spec))
                .result()
                .plan()
                .orElseThrow()
                .containers()
                .stream()
                .map(ContainerPlan::settings)
                .toList());
  }
}
