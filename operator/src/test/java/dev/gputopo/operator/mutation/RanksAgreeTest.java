package dev.gputopo.operator.mutation;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.mutation.apply.PodAnnotations;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.ForwardingClusterView;
import dev.gputopo.operator.view.RankIndex;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/**
 * Ranks of one template agree, whichever replica sees them, in whichever order, and however late.
 */
class RanksAgreeTest {
  private static final List<String> SAMPLES = List.of("hgx-h100", "l40s-quad", "gb200-rack-a");
  private static final List<String> POLICIES =
      List.of(
          "{}",
          "{mnnvl: Disabled}",
          "{env: {NCCL_ALGO: {nvlink: Ring}, NCCL_PROTO: {default: Simple, no-p2p: LL}}}",
          "{nodePools: [{name: a, nodeSelector: {matchLabels: {pool: hgx-h100}}, env: {NCCL_ALGO:"
              + " Tree, NCCL_NET: IB}}]}");
  private static final List<String> COMMANDS =
      List.of(
          "vllm, serve, m",
          "vllm, serve, m, --nnodes=2",
          "vllm, serve, m, --nnodes=2, -tp=4",
          "sh, -c, 'exec vllm serve m --nnodes 2'",
          "torchrun, --nnodes=4, train.py");

  /** One replica of the operator. It has seen only the first changes to the stored pods. */
  private static final class Replica implements ForwardingClusterView {
    private final ClusterView cluster;
    private final Map<String, PodInfo> seen = new HashMap<>();
    private int position;

    Replica(ClusterView cluster) {
      this.cluster = cluster;
    }

    PodMutator after(List<PodInfo> changes, Random random) {
      int next =
          random.nextBoolean()
              ? position
              : position + random.nextInt(changes.size() - position + 1);
      changes.subList(position, next).forEach(pod -> seen.put(pod.uid(), pod));
      position = next;
      return new PodMutator(this);
    }

    @Override
    public ClusterView cluster() {
      return cluster;
    }

    @Override
    public RankIndex ranks(String namespace) {
      return RankIndex.of(List.copyOf(seen.values()));
    }
  }

  private static <T> T any(List<T> choices, Random random) {
    return choices.get(random.nextInt(choices.size()));
  }

  @Property(tries = 500, seed = "25")
  void inAnyOrderOfCreationAndBinding(@ForAll long seed) {
    var random = new Random(seed);
    TestCluster cluster = TestCluster.under(any(POLICIES, random));
    List<String> kinds =
        IntStream.range(0, 3).mapToObj(_ -> any(SAMPLES, random)).distinct().toList();
    kinds.forEach(kind -> cluster.add(kind + "-0", kind).add(kind + "-1", kind));
    ObjectNode template = Pods.pod(Pods.VLLM.replace("vllm, serve, m", any(COMMANDS, random)));
    template.withObject("/metadata/labels").put("training.kubeflow.org/job-name", "job");
    boolean gated = random.nextBoolean();
    if (gated) {
      template
          .withArray("/spec/schedulingGates")
          .addObject()
          .put("name", "kueue.x-k8s.io/admission");
    }
    Optional<String> flavor =
        Optional.of(any(kinds, random)).filter(_ -> gated && random.nextBoolean());
    List<Replica> replicas = List.of(new Replica(cluster), new Replica(cluster));
    var changes = new ArrayList<PodInfo>();
    var waiting = new ArrayList<ObjectNode>();
    var bound = new ArrayList<PodInfo>();

    while (bound.size() < 5) {
      PodMutator mutator = any(replicas, random).after(changes, random);
      if (waiting.isEmpty() || (waiting.size() + bound.size() < 5 && random.nextBoolean())) {
        ObjectNode pod = mutator.atCreation(template, "default").pod();
        pod.withObject("/metadata").put("uid", "uid-" + changes.size());
        waiting.add(pod);
        changes.add(Pods.stored(pod));
      } else {
        ObjectNode pod = waiting.remove(random.nextInt(waiting.size()));
        String node = flavor.orElseGet(() -> any(kinds, random)) + "-" + random.nextInt(2);
        pod.withObject("/spec").remove("schedulingGates");
        flavor.ifPresent(
            pool ->
                pod.withObject("/spec/nodeSelector")
                    .put("pool", pool)
                    .put("kubernetes.io/hostname", node));
        PodJson.annotate(
            pod, PodAnnotations.of(mutator.atBinding(Pods.stored(pod), node).orElseThrow()));
        pod.withObject("/spec").put("nodeName", node);
        bound.add(Pods.stored(pod));
        changes.add(bound.getLast());
      }
    }

    assertThat(bound.stream().map(RanksAgreeTest::shared).distinct())
        .as("%s under %s", template, cluster.policies())
        .hasSize(1);
  }

  private static Map<String, String> shared(PodInfo pod) {
    var values = new TreeMap<String, String>(Map.of("group", pod.group()));
    pod.applied()
        .valuesOf("server")
        .forEach(
            (slot, value) -> {
              if (slot.mustAgreeBetweenRanks() || value.equals(AllReduceFlag.OPTION)) {
                values.put(slot.variable(), value);
              }
            });
    return values;
  }
}
