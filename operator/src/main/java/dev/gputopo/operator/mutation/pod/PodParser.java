package dev.gputopo.operator.mutation.pod;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.WorkBudget;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.operator.model.AppliedTuning;
import dev.gputopo.operator.model.ContainerModel;
import dev.gputopo.operator.model.NodeConstraints;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.model.PodModel;
import java.util.List;
import java.util.Optional;

/** Builds the model of a pod. It reads nothing but the pod. */
public final class PodParser {
  private static final int MAX_CONTAINERS = 64;
  private static final int MAX_CONSTRAINTS = 1024;

  private PodParser() {}

  /**
   * Returns the cache entry for a stored pod. A pod that exceeds a limit gets an entry without a
   * model.
   */
  public static PodInfo info(ObjectNode json) {
    var pod = new PodJson(json);
    JsonNode metadata = json.path("metadata");
    String namespace = metadata.path("namespace").asText().intern();
    AppliedTuning applied = TuningMarks.read(pod);
    Optional<PodModel> model;
    try {
      model =
          pod.isCutShort()
              ? Optional.empty()
              : Optional.of(WorkBudget.withoutDeadline(() -> stored(pod, namespace, applied)));
    } catch (BadInputException e) {
      WorkBudget.checkDeadline();
      model = Optional.empty();
    }
    return new PodInfo(
        namespace,
        metadata.path("name").asText(),
        metadata.path("uid").asText(),
        pod.nodeName().intern(),
        metadata.hasNonNull("deletionTimestamp"),
        Excerpt.line(applied.policy()).intern(),
        PodInfo.Stage.of(applied, pod.nodeName()),
        model);
  }

  /**
   * Returns the model of a pod from which {@link TuningMarks#removedFrom} has removed gputopo's
   * changes.
   */
  public static PodModel parse(PodJson pod, String namespace) {
    PodOptionsParser options = new PodOptionsParser(pod);
    List<ContainerJson> candidates =
        pod.containers().stream()
            .filter(
                container ->
                    container.mayAskForGpus() || options.visibleGpusOf(container).isPresent())
            .toList();
    if (candidates.size() > MAX_CONTAINERS) {
      throw new BadInputException("it has more GPU containers than the limit of " + MAX_CONTAINERS);
    }
    List<ContainerModel> containers =
        candidates.stream()
            .map(container -> ContainerParser.parse(pod, container, options))
            .toList();
    NodeConstraints constraints = ConstraintsParser.parse(pod);
    // The number of requirements is limited, because each is tried on every node and against every
    // node pool.
    if (constraints.required().size()
            + constraints.tolerations().size()
            + constraints.terms().stream()
                .mapToLong(term -> 1L + term.labels().size() + term.fields().size())
                .sum()
        > MAX_CONSTRAINTS) {
      throw new BadInputException(
          "its node selector, affinity and tolerations have more entries than the limit of "
              + MAX_CONSTRAINTS);
    }
    return new PodModel(
        namespace,
        TuningMarks.authorsLabels(pod),
        options.options(),
        ControllerGroups.of(pod, containers),
        constraints,
        containers,
        ConfFileVolume.isFree(pod),
        SharedMemory.obstacle(pod),
        AppliedTuning.NONE);
  }

  /** The pods of one workload have equal parts, so the cache keeps one copy of each. */
  private static PodModel stored(PodJson pod, String namespace, AppliedTuning applied) {
    PodModel model = parse(TuningMarks.removedFrom(pod), namespace);
    model =
        model.withContainers(
            model.containers().stream()
                .map(container -> container.with(RecordedReferences.read(pod, container.name())))
                .toList());
    return Interner.intern(
        new PodModel(
            namespace,
            Interner.intern(model.labels()),
            Interner.intern(model.options()),
            Interner.intern(model.controllerGroup()),
            Interner.intern(model.constraints()),
            Interner.intern(model.containers()),
            model.mayMountConfFile(),
            model.shmObstacle(),
            Interner.intern(applied)));
  }
}
