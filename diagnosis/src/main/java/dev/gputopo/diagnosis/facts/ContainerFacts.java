package dev.gputopo.diagnosis.facts;

import dev.gputopo.core.Keys;
import dev.gputopo.core.engine.ContainerSpec;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.operator.crd.PolicySchema;
import dev.gputopo.operator.model.ContainerModel;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.mutation.plan.GpuRequest;
import dev.gputopo.operator.mutation.pod.ContainerJson;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.ReferenceResolver;
import dev.gputopo.operator.mutation.pod.TuningMarks;
import dev.gputopo.operator.view.ClusterView;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A GPU container, with what its author wrote kept apart from what gputopo gave it.
 *
 * @param json as its author wrote it
 * @param own the variables worth judging that its author set, in its env or its script
 */
public record ContainerFacts(
    ContainerJson json,
    ContainerModel model,
    int gpus,
    Map<String, String> own,
    Map<String, String> injected,
    boolean hasDefaultShm) {
  private static final Pattern ASSIGNMENT = Pattern.compile("\\b(" + Variables.JUDGED_NAMES + ")=");
  private static final int MAX_VARIABLES = 512;

  /** Whole GPUs that the default policy does not count. */
  private static final Set<String> OTHER_GPUS = Set.of("amd.com/gpu", "volcano.sh/vgpu-number");

  /**
   * Returns the pod's containers that have GPUs. Each gets the highest count that any policy gives
   * it.
   */
  public static List<ContainerFacts> of(
      PodJson pod, PodInfo info, String namespace, ClusterView cluster) {
    if (info.model().isEmpty()) {
      return List.of();
    }
    PodJson original = TuningMarks.removedFrom(pod);
    PodModel model =
        pod.hasAnnotation(Keys.CLAIMED)
            ? info.model().get()
            : new ReferenceResolver(original, cluster, namespace).withClaims(info.model().get());
    var containers = new ArrayList<ContainerFacts>();
    for (ContainerModel container : model.containers()) {
      int gpus =
          Stream.concat(
                  Stream.concat(
                          cluster.policies().stream(), Stream.of(PolicySchema.defaultPolicy()))
                      .map(policy -> GpuRequest.of(container, policy).least()),
                  container.devices().stream()
                      .filter(request -> OTHER_GPUS.contains(request.name()))
                      .map(ContainerModel.DeviceRequest::least))
              .reduce(0, Math::max);
      if (gpus > 0) {
        ContainerJson json = original.container(container.name());
        var injected = new LinkedHashMap<String, String>();
        info.applied()
            .valuesOf(container.name())
            .forEach((slot, value) -> injected.put(slot.variable(), value));
        containers.add(
            new ContainerFacts(
                json,
                container,
                gpus,
                ownVariables(json.spec()),
                injected,
                container.hasDefaultShm() && !info.applied().shmMounted()));
      }
    }
    return containers;
  }

  public String name() {
    return model.name();
  }

  public boolean isPrivileged() {
    return json.json().at("/securityContext/privileged").asBoolean();
  }

  public boolean mayHaveImexChannel() {
    return model.showsImexChannel() || model.references().claimsImexChannel();
  }

  /**
   * Returns the variables in effect. An empty value from gputopo does not override the author's.
   */
  public Map<String, String> variables() {
    var all = new TreeMap<>(own);
    injected.forEach(
        (name, value) -> all.merge(name, value, (theirs, ours) -> ours.isEmpty() ? theirs : ours));
    all.values().removeIf(String::isEmpty);
    return all;
  }

  /**
   * Returns the value of any variable. If it is set but the manifest does not show its value,
   * returns "$NAME".
   */
  public Optional<String> variable(String name) {
    var user = new UserSettings(json.spec());
    return Optional.ofNullable(injected.get(name))
        .filter(value -> !value.isEmpty())
        .or(() -> user.valueOf(name))
        .or(() -> Optional.of("$" + name).filter(_ -> user.holds(name)))
        .filter(value -> !value.isEmpty());
  }

  private static Map<String, String> ownVariables(ContainerSpec spec) {
    var user = new UserSettings(spec);
    var own = new TreeMap<String, String>();
    Stream.concat(
            spec.env().stream().map(ContainerSpec.EnvEntry::name),
            spec.argv().stream()
                .flatMap(word -> ASSIGNMENT.matcher(word).results())
                .map(assignment -> assignment.group(1)))
        .filter(name -> name.matches(Variables.JUDGED_NAMES))
        .distinct()
        .limit(MAX_VARIABLES)
        .forEach(name -> user.valueOf(name).ifPresent(value -> own.put(name, value)));
    return own;
  }
}
