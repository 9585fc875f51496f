package dev.gputopo.operator.admission;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.Keys;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.Tuning;
import dev.gputopo.core.tuning.TuningRules;
import dev.gputopo.operator.cluster.ClusterView;
import dev.gputopo.operator.cluster.KnownNode;
import dev.gputopo.operator.cluster.Namespaces;
import dev.gputopo.operator.policy.Policy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The two steps. The webhook and {@code explain} both go through here. */
public final class PodTuner {
  /** Kubernetes' limit for all annotations, less room for what the second step may add. */
  private static final int MAX_ANNOTATION_BYTES = (256 << 10) - 4 * PodReport.MAX_LENGTH;

  private static final int MAX_CONTAINERS = 64;
  private static final Tuning WAITING =
      TuningRules.unknown("the node was not known when the pod was created");

  private final ClusterView cluster;

  public PodTuner(ClusterView cluster) {
    this.cluster = cluster;
  }

  /** Step 1: picks the policy and makes the slots. A pod that names its node is settled too. */
  public Outcome atCreation(ObjectNode json, String namespace) {
    var incoming = new PodJson(json);
    Optional<String> exemption = exemption(incoming, namespace);
    if (exemption.isPresent()) {
      return Outcome.leftAlone(incoming, exemption.get());
    }
    // A copy of a mutated pod holds another node's values, even if it is now to be left alone.
    PodJson pod = PodSlots.removedFrom(incoming);
    if (PodOptions.of(pod).skip()) {
      return Outcome.leftAlone(pod, "the pod opts out with " + Keys.MODE + ": Skip");
    }
    return Policy.pick(cluster.policies(), pod.labels(), () -> cluster.namespaceLabels(namespace))
        .map(policy -> makeSlots(pod, policy))
        .orElseGet(() -> Outcome.leftAlone(pod, "no policy selects the pod"));
  }

  /** Step 2: fills the slots that step 1 made. Only annotations change. */
  public Outcome atBinding(ObjectNode json, String namespace, String nodeName) {
    var pod = new PodJson(json);

    Map<String, String> ownLabels = pod.labels();
    String policyName = ownLabels.remove(Keys.POLICY);
    return cluster.policies().stream()
        .filter(policy -> policy.name().equals(policyName) && !PodOptions.of(pod).skip())
        .filter(policy -> !policy.audits() || isAudited(pod))
        .filter(policy -> policy.selects(ownLabels, () -> cluster.namespaceLabels(namespace)))
        .findAny()
        .map(policy -> fillSlots(pod, policy, isAudited(pod), cluster.node(nodeName)))
        .orElseGet(
            () ->
                Outcome.leftAlone(pod, "the policy that was picked at creation no longer applies"));
  }

  /** The pod as the kubelet of this node would get it. */
  public Outcome throughBothSteps(ObjectNode json, String namespace, String nodeName) {
    Outcome created = atCreation(json, namespace);
    if (created.decisions().isEmpty() || !new PodJson(json).nodeName().isEmpty()) {
      return created;
    }
    Outcome bound = atBinding(created.pod(), namespace, nodeName);
    return new Outcome(
        bound.pod(),
        bound.reason(),
        bound.decisions(),
        Stream.concat(created.warnings().stream(), bound.warnings().stream()).toList());
  }

  private static Optional<String> exemption(PodJson pod, String namespace) {
    if (Namespaces.EXCLUDED.contains(namespace)) {
      return Optional.of("pods in " + namespace + " are never changed");
    }
    if (pod.annotations().containsKey("kubernetes.io/config.mirror")) {
      return Optional.of("a static pod runs from the kubelet's file, not from this copy");
    }
    return pod.containers().stream().anyMatch(container -> container.gpus() > 0)
        ? Optional.empty()
        : Optional.of("no container has a limit for " + KnownNode.GPU_RESOURCE);
  }

  private Outcome makeSlots(PodJson pod, Policy policy) {
    int minGpus = policy.spec().minGpus();
    List<ContainerJson> containers =
        pod.containers().stream().filter(container -> container.gpus() >= minGpus).toList();
    if (containers.isEmpty()) {
      return Outcome.leftAlone(
          pod,
          "no container asks for the %d GPUs that policy %s starts at"
              .formatted(minGpus, policy.name()));
    }
    if (containers.size() > MAX_CONTAINERS) {
      throw new BadInputException("it has more GPU containers than the limit of " + MAX_CONTAINERS);
    }
    int largest = containers.stream().mapToInt(ContainerJson::gpus).max().orElseThrow();
    // On a node that is already named, affinity could only make the kubelet reject the pod.
    if (!policy.audits() && pod.nodeName().isEmpty() && largest > 1) {
      NodeAffinity.askForMesh(pod, largest, policy.spec().placement().nvlink());
    }
    var options = PodOptions.of(pod);
    var warnings = new ArrayList<>(options.warnings());
    var decisions = new ArrayList<Decision>();
    for (ContainerJson container : containers) {
      var tuned = new TunedContainer(container, options, policy);
      Set<Slot> slots = tuned.slots(() -> candidateNodes(pod));
      warnings.addAll(tuned.warnings(slots));
      decisions.add(tuned.decide(slots, WAITING));
      if (!policy.audits()) {
        PodSlots.add(container, slots);
        writeValues(pod, PodSlots.in(container), decisions.getLast());
      }
    }
    pod.json().withObject("/metadata/labels").put(Keys.POLICY, policy.name());
    Outcome outcome =
        pod.nodeName().isEmpty()
            ? report(pod, decisions, List.of(), policy.audits())
            : fillSlots(pod, policy, policy.audits(), cluster.node(pod.nodeName()));
    checkAnnotationsFit(new PodJson(outcome.pod()));
    warnings.addAll(outcome.warnings());
    return new Outcome(outcome.pod(), outcome.reason(), outcome.decisions(), warnings);
  }

  private Outcome fillSlots(PodJson created, Policy policy, boolean audit, KnownNode node) {
    PodJson pod = created.copy();
    var options = PodOptions.of(pod);
    List<ContainerJson> containers = pod.containers();
    List<ContainerJson> originals = PodSlots.removedFrom(pod).containers();
    var decisions = new ArrayList<Decision>();
    for (int i = 0; i < containers.size(); i++) {
      Map<Slot, String> made = PodSlots.in(containers.get(i));
      if (!made.isEmpty() || containers.get(i).gpus() >= policy.spec().minGpus()) {
        var tuned = new TunedContainer(originals.get(i), options, policy);
        Set<Slot> slots = audit ? tuned.slots(() -> candidateNodes(pod)) : made.keySet();
        decisions.add(tuned.decide(slots, tuned.tuningOn(node)));
        writeValues(pod, made, decisions.getLast());
      }
    }
    if (decisions.isEmpty()) {
      return Outcome.leftAlone(created, "the pod has no slots");
    }
    pod.annotate(Map.of(Keys.SETTLED, "true"));
    return report(
        pod,
        decisions,
        node.mode().isPresent()
            ? List.of()
            : List.of("the node's invalid " + Keys.MODE + " is ignored"),
        audit);
  }

  private Stream<KnownNode> candidateNodes(PodJson pod) {
    return pod.nodeName().isEmpty()
        ? cluster.gpuNodes().stream().filter(node -> NodeAffinity.allows(pod, node))
        : Stream.of(cluster.node(pod.nodeName()));
  }

  private static void writeValues(PodJson pod, Map<Slot, String> keys, Decision decision) {
    keys.forEach(
        (slot, key) ->
            pod.annotate(Map.of(key, requireNonNull(decision.env().get(slot.variable())))));
  }

  private static Outcome report(
      PodJson pod, List<Decision> decisions, List<String> warnings, boolean audit) {
    Map<String, String> annotations = PodReport.annotations(decisions, warnings, audit);
    pod.annotate(annotations);
    return new Outcome(
        pod.json(), requireNonNull(annotations.get(Keys.REASON)), decisions, warnings);
  }

  private static boolean isAudited(PodJson pod) {
    return pod.annotations().containsKey(Keys.AUDIT)
        && pod.containers().stream().allMatch(c -> PodSlots.in(c).isEmpty());
  }

  /** Failing open does not cover a patch that makes the pod invalid. */
  private static void checkAnnotationsFit(PodJson pod) {
    long bytes =
        pod.annotations().entrySet().stream()
            .mapToLong(e -> (e.getKey() + e.getValue()).getBytes(UTF_8).length)
            .sum();
    if (bytes > MAX_ANNOTATION_BYTES) {
      throw new BadInputException(
          "its annotations leave no room under Kubernetes' limit of 256 KiB");
    }
  }
}
