package dev.gputopo.cli.doctor;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.Keys;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.Coverage;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.diagnosis.check.Hit;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.check.settings.VariableChecks;
import dev.gputopo.diagnosis.facts.ContainerFacts;
import dev.gputopo.diagnosis.facts.ContainerStates;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.mutation.PodMutator;
import dev.gputopo.operator.mutation.drift.PodDrift;
import dev.gputopo.operator.mutation.plan.Plan;
import dev.gputopo.operator.mutation.plan.PlanResult;
import dev.gputopo.operator.mutation.plan.Skipped;
import dev.gputopo.operator.mutation.pod.ContainerJson;
import dev.gputopo.operator.mutation.pod.PodJson;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Reports which settings gputopo gave a pod, which of them did not arrive, or why it gave none. */
record TuningChecks(Examination run, RankFacts pod, Hits hits) {
  private static final Pattern STRADDLED_GPUS = Pattern.compile("got GPUs (\\[[\\d, ]{1,200}\\])");

  TuningChecks {
    hits = hits.of(pod);
  }

  /** Reports the pod's faults, and also its profile and settings. */
  void all() {
    faults();
    unbound();
    PodJson json = pod.pod();
    if (run.isTuned(pod)) {
      hits.add(
          drift().filter(drift -> !drift.unreached().isEmpty()).isPresent()
              ? "tuned.partly"
              : "tuned",
          policy(),
          json.annotation(Keys.PROFILE),
          json.nodeName(),
          json.annotation(Keys.REASON));
    }
    for (ContainerFacts container : pod.containers()) {
      Hits own = hits.about("container " + container.name());
      own.addIf(
          !container.injected().isEmpty() && run.isTuned(pod),
          "settings",
          VariableChecks.listed(container.injected()));
      own.addIf(
          !container.own().isEmpty(), "variables.own", VariableChecks.listed(container.own()));
    }
  }

  void unbound() {
    hits.addIf(
        pod.pod().hasAnnotation(Keys.PROFILE)
            && !pod.pod().hasAnnotation(Keys.AUDIT)
            && pod.info().node().isEmpty(),
        "unbound",
        policy(),
        ContainerStates.whyPending(pod).map(". It waits because "::concat).orElse(""));
  }

  void faults() {
    PodJson json = pod.pod();
    if (json.hasAnnotation(Keys.PROFILE)) {
      Optional<PodDrift> drift = drift();
      hits.addIf(
          json.hasAnnotation(Keys.AUDIT)
              && drift.filter(one -> one.state() == PodDrift.State.OUTDATED).isEmpty(),
          "audited",
          policy(),
          json.annotation(Keys.AUDIT));
      hits.addIf(
          !json.hasAnnotation(Keys.AUDIT)
              && !json.hasAnnotation(Keys.SETTLED)
              && !json.nodeName().isEmpty()
              && !run.isTuned(pod),
          "missed",
          policy());
      drift.ifPresent(this::outdated);
    } else {
      run.storedPolicies.ifPresent(stored -> run.read("untuned", () -> whyUntuned(stored)));
    }
    hits.addIf(
        pod.gpus() > 0 && json.containers().stream().anyMatch(ContainerJson::hasEnvFrom),
        "env-from");
    // A pod may hold GPUs under a resource name that no policy knows.
    if (pod.gpus() != 1
        && pod.topology()
            .flatMap(NodeTopology::graph)
            .filter(graph -> graph.coverage() == Coverage.PARTIAL)
            .isPresent()) {
      straddles();
    }
    pod.node()
        .flatMap(node -> run.node(node.info().name()))
        .ifPresent(node -> node.check(run.hits));
  }

  private String policy() {
    return pod.info().policy().isEmpty() ? "(its label is gone)" : pod.info().policy();
  }

  private Optional<PodDrift> drift() {
    return pod.node()
        .filter(_ -> run.storedPolicies.isPresent())
        .flatMap(
            node -> run.read("outdated", () -> PodDrift.of(pod.info(), node.info(), run.view)));
  }

  private void outdated(PodDrift drift) {
    boolean outdated = drift.state() == PodDrift.State.OUTDATED;
    // A restart gives an outdated pod new values, so only what would stay out of reach is named.
    (outdated ? drift.today().plan().map(Plan::unreached).orElse(List.of()) : drift.unreached())
        .forEach(sentence -> hits.add("unreached", sentence));
    if (!drift.disagreements().isEmpty()) {
      hits.add("outdated.ranks", Excerpt.few(drift.disagreements()));
    } else if (outdated) {
      String changes =
          drift.differences().stream()
              .map(one -> (pod.containers().size() > 1 ? one.container() + " " : "") + one.text())
              .collect(joining("; "));
      hits.add(
          pod.info().stage() == PodInfo.Stage.AUDITED ? "outdated.audited" : "outdated",
          changes.isEmpty() ? "" : ". A restart changes " + changes,
          pod.group().isEmpty() ? "the pod" : "all the job's pods together");
    }
  }

  /**
   * Reports a pod whose GPUs are in different meshes, from the Events of the node's agent, which
   * alone sees the allocation. A node may be compromised, so only the GPU numbers are taken from an
   * Event.
   */
  private void straddles() {
    run.straddleEvents(pod.info().node()).stream()
        .filter(
            event ->
                event.at("/related/namespace").asText().equals(pod.info().namespace())
                    && event.at("/related/name").asText().equals(pod.name()))
        .filter(
            event ->
                event
                        .path("lastTimestamp")
                        .asText()
                        .compareTo(pod.json().at("/metadata/creationTimestamp").asText())
                    >= 0)
        .flatMap(event -> STRADDLED_GPUS.matcher(event.path("message").asText()).results().limit(1))
        .forEach(gpus -> hits.add("straddle", gpus.group(1)));
  }

  private Hit whyUntuned(List<GpuTopologyPolicy> stored) {
    String namespace = pod.info().namespace();
    PlanResult today;
    try {
      today = new PodMutator(run.view).atCreation(pod.pod().json(), namespace).result();
    } catch (BadInputException e) {
      return hits.add("untuned.limit", String.valueOf(e.getMessage()));
    }
    if (today instanceof Skipped skipped) {
      return hits.add(
          pod.gpus() < 2
              ? "untuned.left-alone"
              : switch (skipped.cause()) {
                case NO_GPUS -> "untuned.resource";
                case NO_POLICY -> "untuned.unselected";
                default -> "untuned.left-alone";
              },
          skipped.reason());
    }
    String policy = today.plan().orElseThrow().policy().name();
    Instant created = Instant.parse(pod.json().at("/metadata/creationTimestamp").asText());
    if (stored.stream()
        .anyMatch(
            one ->
                one.getMetadata().getName().equals(policy)
                    && Instant.parse(one.getMetadata().getCreationTimestamp()).isAfter(created))) {
      return hits.add("untuned.older", policy);
    }
    boolean excluded =
        Examination.unlessForbidden(() -> WebhookChecks.find(run.client), _ -> {})
            .flatMap(webhook -> webhook)
            .filter(webhook -> !webhook.covers(run.view.namespaceLabels(namespace)))
            .isPresent();
    return excluded ? hits.add("untuned.namespace", namespace) : hits.add("untuned", policy);
  }
}
