package dev.gputopo.operator.mutation;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.operator.kube.Namespaces;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.NodeReader;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.mutation.apply.PodAnnotations;
import dev.gputopo.operator.mutation.drift.PodDrift;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.ForwardingClusterView;
import dev.gputopo.operator.view.NodeGroups;
import dev.gputopo.operator.view.RankIndex;
import dev.gputopo.operator.view.ReferenceKind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * The state that admission reads, in memory, for tests of planning. It stores the pods that it
 * admits.
 */
public final class TestCluster implements ClusterView {
  private final NodeGroups fleet = new NodeGroups();
  private final Map<String, NodeInfo> nodes = new HashMap<>();
  private final Map<String, PodInfo> pods = new HashMap<>();
  private final List<JsonNode> objects = new ArrayList<>();
  private final RankIndex ranks = new RankIndex();
  private List<Policy> policies;

  /** The warnings of the last creation. */
  public List<String> warnings = List.of();

  public TestCluster(Policy... policies) {
    this.policies = List.of(policies);
  }

  public static TestCluster under(String spec) {
    return new TestCluster(Pods.policy("p", spec));
  }

  public static NodeTopology sample(String name) {
    return Capture.read(Pods.ROOT.resolve("samples/" + name + ".txt")).topology();
  }

  /** A sample with more fields in its stored form. */
  public static NodeTopology sample(String name, String fields) {
    ObjectNode stored = Pods.yaml(TopologyAnnotation.write(sample(name))).setAll(Pods.yaml(fields));
    return TopologyAnnotation.read(stored.toString());
  }

  public static NodeTopology withModel(NodeTopology topology, String model) {
    ObjectNode stored = Pods.yaml(TopologyAnnotation.write(topology));
    stored.path("gpus").forEach(gpu -> ((ObjectNode) gpu).put("name", model));
    return TopologyAnnotation.read(stored.toString());
  }

  public void setPolicy(String spec) {
    policies = List.of(Pods.policy("p", spec));
  }

  public TestCluster add(String name, String sample) {
    return add(name, sample(sample), "{}");
  }

  /** Adds or replaces a node. It has the label {@code pool} with its own name, less any digits. */
  public TestCluster add(String name, NodeTopology topology, String spec) {
    ObjectNode node = Pods.yaml("{spec: %s}".formatted(spec));
    node.withObject("/metadata")
        .put("name", name)
        .putObject("annotations")
        .put(Keys.TOPOLOGY, TopologyAnnotation.write(topology));
    NodeLabel.of(topology)
        .forEach(
            node.withObject("/metadata/labels").put("pool", name.replaceAll("-\\d+$", ""))::put);
    NodeInfo read = new NodeReader().read(node);
    fleet.replace(nodes.put(name, read), read);
    return this;
  }

  public TestCluster addObject(String yaml) {
    objects.add(Pods.yaml(yaml));
    return this;
  }

  public Outcome preview(ObjectNode pod, String node) {
    return new PodPreview(new Unrecorded()).onNode(pod, "default", node);
  }

  /** Admits a pod that the cache has not seen yet. */
  public ObjectNode admit(ObjectNode pod) {
    PodMutator.Mutation mutation = new PodMutator(this).atCreation(pod, "default");
    warnings = mutation.result().warnings();
    return mutation.pod();
  }

  public ObjectNode create(ObjectNode pod) {
    ObjectNode created = admit(pod);
    created.withObject("/metadata").put("uid", "uid-" + pods.size());
    return store(created);
  }

  public ObjectNode bind(ObjectNode pod, String node) {
    new PodMutator(this)
        .atBinding(Pods.stored(pod), node)
        .ifPresent(plan -> PodJson.annotate(pod, PodAnnotations.of(plan)));
    pod.withObject("/spec").put("nodeName", node);
    return store(pod);
  }

  public ObjectNode run(ObjectNode pod, String node) {
    return bind(create(pod), node);
  }

  public ObjectNode store(ObjectNode pod) {
    PodInfo info = Pods.stored(pod);
    ranks.replace(pods.put(info.uid(), info), info);
    return pod;
  }

  public PodDrift drift(ObjectNode pod) {
    PodInfo info = Pods.stored(pod);
    return PodDrift.of(info, node(info.node()), this);
  }

  /** The injected variables of the pod's first tuned container. */
  public static Map<String, String> env(ObjectNode pod) {
    var env = new HashMap<String, String>();
    Pods.stored(pod).applied().values().values().stream()
        .limit(1)
        .forEach(values -> values.forEach((slot, value) -> env.put(slot.variable(), value)));
    return env;
  }

  @Override
  public List<Policy> policies() {
    return policies;
  }

  @Override
  public Map<String, String> namespaceLabels(String namespace) {
    return Namespaces.labelsOfNew(namespace);
  }

  @Override
  public NodeInfo node(String name) {
    return nodes.getOrDefault(name, NodeInfo.absent(name));
  }

  @Override
  public NodeGroups fleet() {
    return fleet;
  }

  @Override
  public Optional<JsonNode> read(
      ReferenceKind kind, String namespace, String name, Predicate<String> keys) {
    return objects.stream()
        .filter(
            object ->
                object.path("kind").asText().equals(kind.kind)
                    && object.at("/metadata/name").asText().equals(name))
        .findAny();
  }

  @Override
  public RankIndex ranks(String namespace) {
    return ranks;
  }

  /** A preview adds its ranks to the index that it is given. */
  private final class Unrecorded implements ForwardingClusterView {
    @Override
    public ClusterView cluster() {
      return TestCluster.this;
    }

    @Override
    public RankIndex ranks(String namespace) {
      return RankIndex.of(List.copyOf(pods.values()));
    }
  }
}
