package dev.gputopo.operator.view;

import dev.gputopo.operator.api.v1alpha1.Selector;
import dev.gputopo.operator.model.NodeConstraints;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.RetainedSize;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The GPU nodes by kind, so that a question about all of them is asked once for each kind. Only one
 * thread changes it.
 */
public final class NodeGroups {
  /** The nodes of one kind; {@code example} stands for them all. */
  private record Members(NodeInfo example, Map<String, NodeInfo> byName) {}

  /**
   * One multi-node NVLink clique.
   *
   * @param ready whether any of its nodes has a ready fabric
   */
  public record Clique(long gpus, boolean ready) {}

  private record Question(NodeConstraints constraints, List<Selector> pools) {}

  /** The answers that have been computed since a node last changed. */
  private static final class Answers {
    final Map<Question, List<NodeInfo>> reach = new ConcurrentHashMap<>();
    volatile @Nullable Map<String, Clique> cliques;
  }

  private static final int MAX_ANSWERS = 128;
  private static final int MAX_QUESTION_BYTES = 16 << 10;

  private final Map<NodeInfo.Kind, Members> kinds = new ConcurrentHashMap<>();
  private final List<NodeInfo> fixed;

  /**
   * This object is replaced after each change, so that an answer from before the change is never
   * read.
   */
  private volatile Answers answers = new Answers();

  public NodeGroups() {
    this(List.of());
  }

  private NodeGroups(List<NodeInfo> fixed) {
    this.fixed = fixed;
  }

  public static NodeGroups of(List<NodeInfo> nodes) {
    var fleet = new NodeGroups();
    nodes.forEach(node -> fleet.replace(null, node));
    return fleet;
  }

  /**
   * Returns a fleet of nodes that are given outright: the node that a pod names, or machines from
   * files. A pod's constraints on labels other than gputopo's do not rule them out.
   */
  public static NodeGroups fixed(List<NodeInfo> nodes) {
    var fleet = new NodeGroups(nodes);
    nodes.forEach(node -> fleet.replace(null, node));
    return fleet;
  }

  /** Returns the nodes that were given outright. The list is empty for a cluster's own nodes. */
  public List<NodeInfo> fixed() {
    return fixed;
  }

  /**
   * Returns a copy of the nodes as they are now, for several questions whose answers must agree.
   */
  public synchronized NodeGroups snapshot() {
    var copy = new NodeGroups(fixed);
    kinds.forEach(
        (kind, members) ->
            copy.kinds.put(
                kind, new Members(members.example(), new ConcurrentHashMap<>(members.byName()))));
    return copy;
  }

  /** An object that is replaced whenever a node changes. */
  public Object version() {
    return answers;
  }

  public Stream<NodeInfo> nodes() {
    return whoseKind(_ -> true);
  }

  /**
   * Returns the nodes that pass the test. The test runs on one node of each kind, so it may read
   * only what {@link NodeInfo.Kind} holds.
   */
  public Stream<NodeInfo> whoseKind(Predicate<NodeInfo> test) {
    return kinds.values().stream()
        .filter(kind -> test.test(kind.example()))
        .flatMap(kind -> kind.byName().values().stream());
  }

  public int countWhoseKind(Predicate<NodeInfo> test) {
    return kinds.values().stream()
        .filter(kind -> test.test(kind.example()))
        .mapToInt(kind -> kind.byName().size())
        .sum();
  }

  /**
   * Returns one node of each kind and pool among those that the constraints allow. The pods of one
   * workload all ask the same, so the answer is kept until a node changes.
   */
  public List<NodeInfo> examplesWithin(NodeConstraints constraints, List<Selector> pools) {
    if (!fixed.isEmpty()) {
      return fixed.stream().filter(constraints::allowByOurLabels).toList();
    }
    Map<Question, List<NodeInfo>> known = answers.reach;
    var question = new Question(constraints, pools);
    List<NodeInfo> examples = known.get(question);
    if (examples == null) {
      examples =
          kinds.values().stream()
              .flatMap(kind -> examples(kind, constraints, pools).stream())
              .toList();
      if (known.size() >= MAX_ANSWERS) {
        known.clear();
      }
      if (RetainedSize.of(constraints) <= MAX_QUESTION_BYTES) {
        known.put(question, examples);
      }
    }
    return examples;
  }

  public boolean hasCliques() {
    return kinds.keySet().stream().anyMatch(NodeInfo.Kind::inClique);
  }

  public Map<String, Clique> cliques() {
    Answers known = answers;
    Map<String, Clique> cliques = known.cliques;
    if (cliques == null) {
      cliques =
          whoseKind(node -> node.clique().isPresent())
              .collect(
                  Collectors.toMap(
                      node -> node.clique().orElseThrow(),
                      node -> new Clique(node.gpus(), node.shape().readyClique()),
                      (a, b) -> new Clique(a.gpus() + b.gpus(), a.ready() || b.ready())));
      known.cliques = cliques;
    }
    return cliques;
  }

  /**
   * Adds the new node before it removes the old one, so that a reader never finds a node missing
   * while it changes.
   */
  public synchronized void replace(@Nullable NodeInfo before, @Nullable NodeInfo after) {
    boolean adds = after != null && after.gpus() > 0;
    if (after != null && adds) {
      kinds
          .computeIfAbsent(after.kind(), _ -> new Members(after, new ConcurrentHashMap<>()))
          .byName()
          .put(after.name(), after);
    }
    if (before != null && before.gpus() > 0) {
      kinds.computeIfPresent(
          before.kind(),
          (_, members) -> {
            if (after == null || !before.kind().equals(after.kind())) {
              members.byName().remove(before.name());
            }
            return members.byName().isEmpty() ? null : members;
          });
    } else if (!adds) {
      return;
    }
    answers = new Answers();
  }

  private static Collection<NodeInfo> examples(
      Members kind, NodeConstraints constraints, List<Selector> pools) {
    var byPool = new HashMap<Optional<Selector>, NodeInfo>();
    for (NodeInfo node : kind.byName().values()) {
      if (constraints.allow(node)) {
        byPool.putIfAbsent(
            pools.stream().filter(pool -> pool.matches(node.labels())).findFirst(), node);
        if (byPool.size() > pools.size()) {
          break;
        }
      }
    }
    return byPool.values();
  }
}
