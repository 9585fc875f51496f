package dev.gputopo.cli.explain;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.cli.doctor.GpuNode;
import dev.gputopo.cli.manifest.Workload;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.topology.Vendor;
import dev.gputopo.diagnosis.Doctor;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.diagnosis.result.Finding;
import dev.gputopo.operator.model.NodeConstraints;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.PodModel;
import dev.gputopo.operator.mutation.Decision;
import dev.gputopo.operator.mutation.Outcome;
import dev.gputopo.operator.mutation.PodPreview;
import dev.gputopo.operator.mutation.plan.Skipped;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.PodParser;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.ForwardingClusterView;
import dev.gputopo.operator.view.RankIndex;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Previews the pods of one file on one target. Earlier ranks count as running for later ones. */
final class Previewer {
  private static final Map<String, Vendor> VENDORS =
      Map.of("nvidia.com/gpu", Vendor.NVIDIA, "amd.com/gpu", Vendor.AMD);

  /**
   * A view with its own copy of the cluster's ranks, so that one file's previews do not affect
   * another's.
   */
  private record OwnRanks(ClusterView cluster) implements ForwardingClusterView {
    @Override
    public RankIndex ranks(String namespace) {
      return RankIndex.of(cluster.ranks(namespace).all().toList());
    }
  }

  private final String file;
  private final Destination target;
  private final ClusterView cluster;
  private final PodPreview preview;

  Previewer(String file, Destination target, ClusterView cluster) {
    this.file = file;
    this.target = target;
    this.cluster = cluster;
    preview = new PodPreview(new OwnRanks(cluster));
  }

  /** Puts the pod on the target whatever its constraints, with a warning if it is too large. */
  Explanation forced(Workload workload, String namespace) {
    NodeInfo node = target.nodes().getFirst();
    String pinned = new PodJson(workload.pod()).nodeName();
    if (!target.isMachine() && !pinned.isEmpty() && !pinned.equals(node.name())) {
      throw new BadInputException(
          "the pod's nodeName is %s, not %s"
              .formatted(Excerpt.of(pinned), Excerpt.of(node.name())));
    }
    Explanation explanation = on(node, workload, namespace);
    long wanted =
        Math.max(
            gpusOf(workload.pod()),
            explanation.decisions().stream().mapToInt(Decision::gpus).sum());
    return wanted <= node.gpus()
        ? explanation
        : explanation.withWarning(tooLarge(wanted, node) + ", so it would not land there");
  }

  Explanation ifItLands(Workload workload, String namespace) {
    ObjectNode pod = workload.pod();
    NodeInfo example = target.nodes().getFirst();
    Set<Vendor> vendors =
        limits(pod)
            .flatMap(JsonNode::propertyStream)
            .flatMap(limit -> Stream.ofNullable(VENDORS.get(limit.getKey())))
            .collect(Collectors.toSet());
    if (!vendors.isEmpty() && example.shape().isOfAnotherVendor(vendors)) {
      return ruledOut(workload, "the node has another vendor's GPUs");
    }
    if (gpusOf(pod) > example.gpus()) {
      return ruledOut(workload, tooLarge(gpusOf(pod), example));
    }
    Optional<NodeConstraints> constraints = PodParser.info(pod).model().map(PodModel::constraints);
    if (target.isMachine()) {
      return constraints.map(own -> own.allowByOurLabels(example)).orElse(true)
          ? on(example, workload, namespace)
          : ruledOut(workload, "the pod's selector or affinity excludes this machine's labels");
    }
    String pinned = new PodJson(pod).nodeName();
    return target.nodes().stream()
        .filter(
            node ->
                pinned.isEmpty()
                    ? constraints.map(own -> own.allow(node)).orElse(true)
                    : pinned.equals(node.name()))
        .findFirst()
        .map(node -> on(node, workload, namespace))
        .orElseGet(
            () ->
                ruledOut(
                    workload, "the pod's selector, affinity or tolerations exclude these nodes"));
  }

  /**
   * Counts the GPUs that the pod requests from device plugins. GPUs in claims are counted only by
   * the preview.
   */
  static long gpusOf(JsonNode pod) {
    return limits(pod).mapToLong(GpuNode::gpusIn).sum();
  }

  private Explanation on(NodeInfo node, Workload workload, String namespace) {
    Outcome outcome = preview.onNode(workload.pod(), namespace, node.name());
    RankFacts rank = RankFacts.ofManifest(outcome.pod(), namespace, cluster, target.topology());
    boolean hasGpus =
        rank.gpus() > 0 || gpusOf(workload.pod()) > 0 || !outcome.decisions().isEmpty();
    List<Finding> findings = findings(outcome, rank, hasGpus);
    List<String> advice =
        findings.stream()
            .map(
                finding ->
                    "%s%s. %s"
                        .formatted(
                            finding.subject().isEmpty() ? "" : finding.subject() + ": ",
                            finding.cause(),
                            finding.next()))
            .distinct()
            .toList();
    List<String> unreached =
        outcome.decisions().stream().flatMap(decision -> decision.unreached().stream()).toList();
    boolean accepts = rank.ignores("unreached");
    ObjectNode pod = outcome.pod();
    if (!target.isMachine()) {
      pod = pod.deepCopy();
      pod.withObject("/spec").put("nodeName", node.name());
    }
    return new Explanation(
        workload.source(),
        file,
        target.isMachine() ? target.name() : node.name(),
        target.shape(),
        null,
        pod,
        outcome.reason(),
        outcome.decisions(),
        outcome.changes(),
        outcome.warnings().stream()
            .filter(warning -> !accepts || unreached.stream().noneMatch(warning::contains))
            .toList(),
        advice,
        workload.notes(),
        Stream.concat(
                findings.stream().filter(Finding::needsAction).map(Finding::check),
                Stream.of("unreached").filter(_ -> !accepts && !unreached.isEmpty()))
            .distinct()
            .toList(),
        hasGpus,
        outcome.isAudit());
  }

  private static List<Finding> findings(Outcome outcome, RankFacts rank, boolean hasGpus) {
    var doctor = new Doctor();
    if (hasGpus && outcome.result() instanceof Skipped skipped) {
      Hits hits = doctor.hits().of(rank);
      hits.addIf(skipped.cause() == Skipped.Cause.NO_GPUS, "untuned.resource");
      hits.addIf(
          skipped.cause() == Skipped.Cause.NO_POLICY, "untuned.unselected", skipped.reason());
    }
    return doctor.examine(JobFacts.ofManifest(rank, "")).diagnosis().findings().stream()
        .filter(finding -> finding.level() != Finding.Level.OK)
        .toList();
  }

  private Explanation ruledOut(Workload workload, String why) {
    return new Explanation(
        workload.source(),
        file,
        target.name(),
        target.shape(),
        why,
        workload.pod(),
        why,
        List.of(),
        List.of(),
        List.of(),
        List.of(),
        workload.notes(),
        List.of(),
        gpusOf(workload.pod()) > 0 || workload.pod().path("spec").has("resourceClaims"),
        false);
  }

  private static Stream<JsonNode> limits(JsonNode pod) {
    return pod.at("/spec/containers")
        .valueStream()
        .map(container -> container.at("/resources/limits"));
  }

  private static String tooLarge(long wanted, NodeInfo node) {
    return "the pod asks for %s and the node has %d"
        .formatted(Plural.of(wanted, "GPU"), node.gpus());
  }
}
