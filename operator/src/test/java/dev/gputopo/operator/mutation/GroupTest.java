package dev.gputopo.operator.mutation;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.operator.mutation.drift.PodDrift;
import dev.gputopo.operator.mutation.pod.AffinityPaths;
import dev.gputopo.operator.mutation.pod.PodJson;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the ranks of one job share, and where they are placed. */
class GroupTest {
  private static final String FLAG = AllReduceFlag.OPTION;
  private static final String ONE_RACK = "{placement: {sameClique: Required}}";
  private static final String CHANNEL = "{name: NVIDIA_IMEX_CHANNELS, value: '0'}";

  private static ObjectNode rank(String labels, String spec, String... env) {
    ObjectNode pod =
        Pods.pod(Pods.VLLM.replace("command", "env: [" + String.join(",", env) + "], command"));
    pod.withObject("/metadata").set("labels", Pods.yaml(labels));
    pod.withObject("/spec").setAll(Pods.yaml(spec));
    return pod;
  }

  private static ObjectNode rank() {
    return rank("{ray.io/cluster: job}", "{}");
  }

  private static boolean hasFlag(ObjectNode pod) {
    return TestCluster.env(pod).containsValue(FLAG);
  }

  private static String group(ObjectNode pod) {
    return Pods.stored(pod).group();
  }

  /** The job can land on a PCIe node, and on an NVLink node unless the taint keeps it off. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {key: pool, value: hgx, effect: NoSchedule}                   | {}                                             | true
          {key: pool, value: hgx, effect: NoSchedule}                   | {tolerations: [{key: pool, value: other}]}     | true
          {key: pool, value: hgx, effect: NoExecute}                    | {tolerations: [{key: pool, operator: Exists}]} | false
          {key: pool, effect: PreferNoSchedule}                         | {}                                             | false
          {key: nvidia.com/gpu, value: present, effect: NoSchedule}     | {}                                             | false
          {key: node.kubernetes.io/unschedulable, effect: NoSchedule}   | {}                                             | false
          {key: node.cilium.io/agent-not-ready, effect: NoSchedule}     | {}                                             | false
          {key: ToBeDeletedByClusterAutoscaler, effect: NoSchedule}     | {}                                             | false
          {key: gputopo.dev/degraded, effect: NoSchedule}               | {}                                             | false
          {key: pool, value: hgx, effect: NoSchedule}                   | {schedulingGates: [{name: queue}]}             | false
          """)
  void ranksThatShowNoSizeGetTheFlagOnlyIfEveryNodeInReachNeedsIt(
      String taint, String spec, boolean flagged) {
    TestCluster cluster =
        TestCluster.under("{}")
            .add("pcie", "l40s-quad")
            .add("hgx", TestCluster.sample("hgx-h100"), "{taints: [" + taint + "]}");

    ObjectNode pod = cluster.run(rank("{ray.io/cluster: job}", spec), "pcie");

    assertThat(hasFlag(pod)).isEqualTo(flagged);
    assertThat(
            cluster.drift(pod).unreached().stream().anyMatch(sentence -> sentence.contains(FLAG)))
        .isEqualTo(!flagged);
  }

  @ParameterizedTest
  @CsvSource({
    "'--nnodes=2, -tp=2', true",
    "'--nnodes=2, -tp=1', true",
    "'--distributed-executor-backend=ray, -tp=4', true",
    "'--nnodes=2, -tp=4', false"
  })
  void inAMixedFleetTheFlagFollowsTheTensorParallelGroup(String options, boolean onPcie) {
    TestCluster cluster = TestCluster.under("{}").add("pcie", "l40s-quad").add("hgx", "hgx-h100");
    ObjectNode rank = Pods.pod(Pods.VLLM.replace("m]", "m, " + options + "]"));
    rank.withObject("/metadata/labels").put("ray.io/cluster", "job");

    assertThat(hasFlag(cluster.run(rank, "hgx"))).isFalse();
    assertThat(hasFlag(cluster.run(rank, "pcie"))).isEqualTo(onPcie);
  }

  @Test
  void enginesThatFitInTheirOwnPodsShareNothingWithTheirGang() {
    TestCluster cluster = TestCluster.under("{}").add("pcie", "l40s-quad").add("hgx", "hgx-h100");
    ObjectNode engine = Pods.pod(Pods.VLLM.replace("m]", "m, -tp=2]"));
    engine.withObject("/metadata/labels").put("grove.io/podgang", "gang");

    assertThat(TestCluster.env(cluster.run(engine, "hgx")))
        .doesNotContainValue(FLAG)
        .containsEntry("NCCL_P2P_DISABLE", "0");
    assertThat(TestCluster.env(cluster.run(engine, "pcie")))
        .containsValue(FLAG)
        .containsEntry("NCCL_P2P_DISABLE", "1");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "{} | - | false",
        "{imex: supported, imexChannels: [0]} | - | false",
        "{imex: supported} | 0 | true",
        "{imex: unsupported} | 0 | true",
        "{imex: broken, imexChannels: [0]} | 0 | true"
      })
  void mnnvlIsTurnedOffOnlyOnEvidence(String facts, String value, boolean warns) {
    TestCluster cluster =
        TestCluster.under("{shmSize: 1Gi}")
            .add("tray", TestCluster.sample("gb200-rack-a", facts), "{}")
            .add("hgx", "hgx-h100");

    Map<String, String> env = TestCluster.env(cluster.create(rank()));

    assertThat(env.getOrDefault(Variables.MNNVL, "-")).isEqualTo(value);
    assertThat(env).doesNotContainKey(Variables.CUMEM);
    assertThat(cluster.warnings).hasSize(warns ? 1 : 0);
    assertThat(
            TestCluster.env(
                cluster.create(
                    rank("{ray.io/cluster: pinned}", "{nodeSelector: {pool: hgx}}", CHANNEL))))
        .doesNotContainKeys(Variables.MNNVL, Variables.CUMEM);
    assertThat(cluster.warnings).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "{} | {mnnvl: Disabled, env: {NCCL_ALGO: {default: Ring}}, mode: ForceOff, groupLabels:"
            + " [team]}",
        "{mnnvl: Disabled, env: {NCCL_ALGO: {nvlink: Ring}}, groupLabels: [team]} | {mode:"
            + " ForceOff}",
        "{env: {NCCL_ALGO: {default: Tree}}} | {env: {NCCL_ALGO: {default: Ring}}}"
      })
  void aLaterRankFollowsTheLivingOnesAfterAPolicyEdit(String before, String after) {
    TestCluster cluster = TestCluster.under(before).add("hgx", "hgx-h100");
    ObjectNode first = cluster.run(rank("{ray.io/cluster: job, team: a}", "{}"), "hgx");
    cluster.setPolicy(after);

    ObjectNode later = cluster.run(rank("{ray.io/cluster: job, team: a}", "{}"), "hgx");

    assertThat(group(later)).isEqualTo(group(first));
    assertThat(
            List.of(
                Variables.MNNVL, "NCCL_ALGO", Variables.ENGINE_FLAG, "VLLM_ALLREDUCE_USE_SYMM_MEM"))
        .allSatisfy(
            name ->
                assertThat(TestCluster.env(later).get(name))
                    .as(name)
                    .isEqualTo(TestCluster.env(first).get(name)));
    assertThat(cluster.drift(later).disagreements()).isEmpty();
  }

  @Test
  void aRankIsNeverGivenWhatContradictsAPeersOwnValue() {
    TestCluster cluster = TestCluster.under("{}").add("tray", "gb200-rack-a");
    cluster.run(
        rank("{ray.io/cluster: job}", "{}", CHANNEL, "{name: NCCL_CUMEM_ENABLE, value: '0'}"),
        "tray");

    ObjectNode later = cluster.run(rank("{ray.io/cluster: job}", "{}", CHANNEL), "tray");

    assertThat(TestCluster.env(later)).containsEntry(Variables.CUMEM, "0");
    assertThat(cluster.warnings)
        .singleElement()
        .asString()
        .contains("sets NCCL_CUMEM_ENABLE itself");
  }

  @Test
  void aGateThatALaterWebhookAddsIsSeenOnTheSecondPass() {
    TestCluster cluster = TestCluster.under("{}").add("pcie", "l40s-quad");
    ObjectNode pod = cluster.admit(rank());
    assertThat(TestCluster.env(pod)).containsEntry(Variables.P2P_DISABLE, "1");
    pod.withArray("/spec/schedulingGates").addObject().put("name", "queue");
    assertThat(TestCluster.env(cluster.admit(pod))).doesNotContainEntry(Variables.P2P_DISABLE, "1");
  }

  @Test
  void ranksThatTwoReplicasAdmittedDifferentlyAreOutdated() {
    TestCluster cluster = TestCluster.under("{}").add("hgx", "hgx-h100");
    ObjectNode first = cluster.run(rank(), "hgx");
    ObjectNode byOtherReplica =
        TestCluster.under("{mode: ForceOff}").add("hgx", "hgx-h100").run(rank(), "hgx");
    byOtherReplica.withObject("/metadata").put("uid", "other");
    cluster.store(byOtherReplica);

    assertThat(cluster.drift(first).state()).isEqualTo(PodDrift.State.OUTDATED);
    assertThat(cluster.drift(first).disagreements()).contains(FLAG);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{labels: {volcano.sh/job-name: JOB}}",
        "{annotations: {scheduling.k8s.io/group-name: JOB}}",
        "{labels: {scheduling.x-k8s.io/pod-group: JOB}}",
        "{labels: {kueue.x-k8s.io/pod-group-name: JOB}}",
        "{labels: {applicationId: JOB}, annotations: {yunikorn.apache.org/task-group-name: RANK}}",
        "{annotations: {yunikorn.apache.org/app-id: JOB, yunikorn.apache.org/task-group-name:"
            + " RANK}}",
        "{labels: {ray.io/cluster: a, vcluster.loft.sh/namespace: JOB}}",
        "{labels: {ray.io/cluster: a, ray.io/worker-group-replica-name: JOB}}",
        "{labels: {leaderworkerset.sigs.k8s.io/name: a, leaderworkerset.sigs.k8s.io/subgroup-index:"
            + " JOB}}",
        "{labels: {statefulset.kubernetes.io/pod-name: JOB-0}}",
        "{labels: {jobset.sigs.k8s.io/jobset-name: a, jobset.sigs.k8s.io/restart-attempt: JOB}}",
        "{labels: {jobset.sigs.k8s.io/jobset-name: a, job-name: JOB}, annotations:"
            + " {gputopo.dev/group-by: job-name}}"
      })
  void gangsStatefulSetsAndTheAnnotationMakeGroups(String metadata) {
    Function<String, String> groupOf =
        text ->
            group(
                TestCluster.under("{}")
                    .admit(
                        Pods.pod(Pods.VLLM.replace("m]", "m, --nnodes=4]"))
                            .set("metadata", Pods.yaml(text))));

    assertThat(groupOf.apply(metadata))
        .isNotEmpty()
        .isEqualTo(groupOf.apply(metadata.replace("RANK", "other").replace("JOB-0", "JOB-3")))
        .isNotEqualTo(groupOf.apply(metadata.replace("JOB", "other")));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{labels: {job-name: a, batch.kubernetes.io/job-completion-index: '0'}, annotations:"
            + " {gputopo.dev/group-by: none}}",
        "{annotations: {scheduling.k8s.io/group-name:"
            + " podgroup-0a0a0a0a-0000-4000-8000-000000000001}}",
        "{labels: {statefulset.kubernetes.io/pod-name: replicas-0}}"
      })
  void independentPodsFormNoGroup(String metadata) {
    ObjectNode pod =
        TestCluster.under(ONE_RACK).admit(Pods.pod(Pods.VLLM).set("metadata", Pods.yaml(metadata)));

    assertThat(group(pod)).isEmpty();
    assertThat(pod.at("/spec/affinity").isMissingNode()).isTrue();
  }

  @Test
  void aRankCanStillBeGivenItsOwnLabelOnTheSecondPass() {
    TestCluster cluster = TestCluster.under(ONE_RACK).add("tray", "gb200-rack-a");
    ObjectNode pod = rank("{leaderworkerset.sigs.k8s.io/name: a}", "{}");
    pod.withArray("/metadata/ownerReferences")
        .addObject()
        .put("controller", true)
        .put("uid", "set");
    ObjectNode early = cluster.admit(pod);
    early.withObject("/metadata/labels").put("leaderworkerset.sigs.k8s.io/group-index", "1");

    ObjectNode late = cluster.admit(early);

    assertThat(new PodJson(late).labels().get(Keys.GROUP))
        .isEqualTo(group(late))
        .isNotEqualTo(group(early));
    assertThat(late.at(AffinityPaths.REQUIRED_POD_TERMS).findValuesAsText(Keys.GROUP))
        .containsExactly(group(late));
  }

  @Test
  void aGroupThatNoCliqueCanHoldIsNamed() {
    TestCluster cluster =
        TestCluster.under(ONE_RACK).add("a", "gb200-rack-a").add("b", "gb200-rack-b");
    Stream.of(1, 2).forEach(_ -> cluster.create(rank("{ray.io/cluster: sweep}", "{}")));
    assertThat(cluster.warnings).isEmpty();

    cluster.create(rank("{ray.io/cluster: sweep}", "{}"));

    assertThat(cluster.warnings)
        .singleElement()
        .asString()
        .contains("group 'sweep' needs at least 6 GPUs", "has 4", Keys.GROUP_BY);
  }

  @Test
  void aCopyLosesTheCliqueThatItsOriginalHadToJoin() {
    TestCluster cluster = TestCluster.under(ONE_RACK).add("a", "gb200-rack-a");
    cluster.run(rank(), "a");
    ObjectNode second = cluster.create(rank());
    assertThat(second.at(AffinityPaths.REQUIRED_NODE_TERMS).toString()).contains("aaaaaaaa-");
    second.withObject("/metadata/labels").put("ray.io/cluster", "copy");

    assertThat(cluster.admit(second).toString()).doesNotContain("aaaaaaaa-");
  }

  @Test
  void aJobThatDeclaresItsSizeIsCountedOnce() {
    TestCluster cluster = TestCluster.under(ONE_RACK).add("a", "gb200-rack-a");
    ObjectNode worker =
        Pods.pod(Pods.VLLM.replace("gpu: 2", "gpu: 4").replace("m]", "m, --nnodes=6]"));
    worker.withObject("/metadata/labels").put("jobset.sigs.k8s.io/jobset-name", "job");

    // The seventh replaces one that is still stored.
    for (int rank = 0; rank < 7; rank++) {
      cluster.create(worker);
      assertThat(cluster.warnings).anyMatch(text -> text.contains("needs at least 24 GPUs"));
    }
  }

  @Test
  void aSchedulingGroupIsAGroupAndItsOwnTopologyIsLeftToIt() {
    TestCluster cluster =
        TestCluster.under(ONE_RACK)
            .add("a", "gb200-rack-a")
            .addObject(
                "{kind: PodGroup, metadata: {name: placed}, spec: {schedulingConstraints:"
                    + " {topology: [{key: rack}]}}}");
    Function<String, ObjectNode> member =
        name -> {
          ObjectNode pod = Pods.pod(Pods.VLLM);
          pod.withObject("/spec/schedulingGroup").put("podGroupName", name);
          return cluster.admit(pod);
        };

    assertThat(group(member.apply("plain")))
        .isNotEmpty()
        .isEqualTo(group(member.apply("plain")))
        .isNotEqualTo(group(member.apply("placed")));
    assertThat(member.apply("plain").at(AffinityPaths.REQUIRED_POD_TERMS)).hasSize(1);
    assertThat(member.apply("placed").at("/spec/affinity")).isEmpty();
  }

  @Test
  void aGroupByThatNamesNoLabelIsIgnoredWithAWarning() {
    TestCluster cluster = TestCluster.under("{}");
    ObjectNode pod = rank();
    pod.withObject("/metadata/annotations").put(Keys.GROUP_BY, ",");

    assertThat(group(cluster.admit(pod))).isNotEmpty();
    assertThat(cluster.warnings).anyMatch(warning -> warning.contains(Keys.GROUP_BY));
  }
}
