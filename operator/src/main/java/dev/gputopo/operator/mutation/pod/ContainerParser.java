package dev.gputopo.operator.mutation.pod;

import dev.gputopo.core.WorkBudget;
import dev.gputopo.core.engine.ContainerSpec;
import dev.gputopo.core.engine.EngineSpec;
import dev.gputopo.core.engine.LaunchSummary;
import dev.gputopo.core.text.Digest;
import dev.gputopo.core.tuning.rule.UserVariables;
import dev.gputopo.operator.model.ContainerModel;
import dev.gputopo.operator.model.RetainedSize;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;

/** Builds the model of one container. */
final class ContainerParser {
  private static final String DRA_RESOURCE = "deviceclass.resource.kubernetes.io/";
  private static final int MAX_ANALYSES = 256;
  private static final int MAX_ANALYSIS_BYTES = 16 << 10;

  /** An analysis can hold several MiB for a moment, so few run at once. */
  private static final Semaphore ANALYSING = new Semaphore(2);

  /**
   * Caches analyses by a digest of the container, so that the pods of one workload are analysed
   * once.
   */
  private static final Map<String, Analysis> ANALYSES = new ConcurrentHashMap<>();

  /**
   * The cost is charged to the work budget at each use, so that whether a pod exceeds the limit
   * does not depend on earlier pods.
   */
  private record Analysis(LaunchSummary launch, UserVariables variables, long cost) {}

  private ContainerParser() {}

  static ContainerModel parse(PodJson pod, ContainerJson container, PodOptionsParser options) {
    Analysis analysis = analyse(container.spec(), options.engineOf(container));
    var devices = new ArrayList<ContainerModel.DeviceRequest>();
    container
        .limitedResources()
        .filter(name -> name.contains("/") && container.limit(name) > 0)
        .forEach(
            name ->
                devices.add(
                    new ContainerModel.DeviceRequest(
                        name.startsWith(DRA_RESOURCE)
                            ? ContainerModel.Source.DRA
                            : ContainerModel.Source.DEVICE_PLUGIN,
                        name.replace(DRA_RESOURCE, ""),
                        container.limit(name),
                        container.limit(name))));
    if (container.gpus() == 0) {
      options.visibleGpusOf(container).ifPresent(devices::add);
    }
    return new ContainerModel(
        container.name(),
        List.copyOf(devices),
        ImexAccess.isShown(pod, container, analysis.variables()),
        SharedMemory.isDefault(pod, container),
        analysis.launch(),
        analysis.variables(),
        ContainerModel.References.NONE);
  }

  private static Analysis analyse(ContainerSpec spec, Optional<EngineSpec> annotated) {
    String key = digest(spec, annotated);
    Analysis known = ANALYSES.get(key);
    if (known != null) {
      WorkBudget.spend(known.cost());
      return known;
    }
    return WorkBudget.withPermit(
        ANALYSING,
        () -> {
          // Another request may have analysed it while this one waited.
          Analysis meanwhile = ANALYSES.get(key);
          if (meanwhile != null) {
            WorkBudget.spend(meanwhile.cost());
            return meanwhile;
          }
          long before = WorkBudget.spent();
          LaunchSummary launch = LaunchSummary.of(spec, annotated);
          var analysis = new Analysis(launch, UserVariables.of(spec), WorkBudget.spent() - before);
          if (ANALYSES.size() >= MAX_ANALYSES) {
            ANALYSES.clear();
          }
          if (RetainedSize.of(analysis) <= MAX_ANALYSIS_BYTES) {
            ANALYSES.put(key, analysis);
          }
          return analysis;
        });
  }

  /** Each text is preceded by its length, so that no two containers give the same input. */
  private static String digest(ContainerSpec spec, Optional<EngineSpec> annotated) {
    var text = new StringBuilder(annotated.map(EngineSpec::id).orElse(""));
    text.append(' ').append(spec.command().size()).append(' ').append(spec.args().size());
    Consumer<String> add = part -> text.append(' ').append(part.length()).append(':').append(part);
    add.accept(spec.image());
    spec.argv().forEach(add);
    for (ContainerSpec.EnvEntry entry : spec.env()) {
      add.accept(entry.name());
      add.accept(entry.value() == null ? "" : "=" + entry.value());
    }
    return Digest.of(text.toString(), 32);
  }
}
