package dev.gputopo.cli.explain;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.cli.manifest.ManifestFiles;
import dev.gputopo.cli.manifest.Manifests;
import dev.gputopo.cli.manifest.Workload;
import dev.gputopo.core.BadInputException;
import dev.gputopo.operator.view.ManifestClusterView;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Previews each workload on each target. */
public final class Explainer {
  private static final int MAX_PREVIEWS = 100_000;
  private static final Set<String> REFERENCED_KINDS =
      Set.of("ConfigMap", "ResourceClaim", "ResourceClaimTemplate");

  private final List<Destination> targets;
  private final boolean choosesNodes;
  private final String defaultNamespace;

  /**
   * With {@code choosesNodes}, a pod is previewed only on the targets that it can land on. Without,
   * the user has chosen the one target, and the pod is put there in any case.
   */
  public Explainer(List<Destination> targets, boolean choosesNodes, String defaultNamespace) {
    this.targets = targets;
    this.choosesNodes = choosesNodes;
    this.defaultNamespace = defaultNamespace;
  }

  /** Returns the previews, ordered by file, then by workload, then by target. */
  public List<Explanation> explain(ManifestFiles input) {
    if ((long) input.workloadCount() * targets.size() > MAX_PREVIEWS) {
      throw new BadInputException(
          "the pods times the kinds of node are more than the limit of " + MAX_PREVIEWS);
    }
    List<JsonNode> ofAllFiles =
        input.files().stream().flatMap(file -> referenced(file).stream()).toList();
    var all = new ArrayList<Explanation>();
    for (Manifests file : input.files()) {
      List<JsonNode> ofThisFile = referenced(file);
      var previewers = new ArrayList<Previewer>();
      for (Destination target : file.workloads().isEmpty() ? List.<Destination>of() : targets) {
        // The file's own objects take precedence, as overlays in other files may use the same
        // names.
        var view =
            new ManifestClusterView(
                new ManifestClusterView(target.cluster(), ofAllFiles, defaultNamespace),
                ofThisFile,
                defaultNamespace);
        previewers.add(new Previewer(file.file(), target, view));
      }
      for (Workload workload : file.workloads()) {
        all.addAll(explain(workload, previewers));
      }
    }
    return all;
  }

  private List<Explanation> explain(Workload workload, List<Previewer> previewers) {
    String namespace = workload.pod().at("/metadata/namespace").asText(defaultNamespace);
    if (!choosesNodes) {
      return List.of(previewers.getFirst().forced(workload, namespace));
    }
    var found = new ArrayList<Explanation>();
    previewers.forEach(previewer -> found.add(previewer.ifItLands(workload, namespace)));
    if (found.stream().allMatch(one -> one.ruledOut() != null)
        && Previewer.gpusOf(workload.pod()) > 0) {
      found.set(
          0,
          found
              .getFirst()
              .withWarning("the pod fits none of these nodes, so its settings were not checked"));
    }
    return found;
  }

  private static List<JsonNode> referenced(Manifests file) {
    return file.objects().stream()
        .filter(object -> REFERENCED_KINDS.contains(object.path("kind").asText()))
        .toList();
  }
}
