package dev.gputopo.cli.doctor;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.Keys;
import dev.gputopo.core.diagnosis.Diagnosis;
import dev.gputopo.core.diagnosis.RunningContainer;
import dev.gputopo.core.diagnosis.SettingChecks;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.mutation.PodMutator;
import dev.gputopo.operator.mutation.drift.Difference;
import dev.gputopo.operator.mutation.drift.PodDrift;
import dev.gputopo.operator.mutation.plan.Plan;
import dev.gputopo.operator.mutation.plan.PlanResult;
import dev.gputopo.operator.mutation.plan.Skipped;
import dev.gputopo.operator.mutation.pod.PodJson;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What gputopo gave a pod, what did not reach it, or why it gave nothing. */
final class TuningChecks {
  private static final String RECREATE = "Recreate the pod";
  private static final String RECREATE_WHEN_SOUND =
      RECREATE + ", once `gputopo doctor` finds no problem";

  private final Examination run;
  private final ExaminedPod pod;
  private final List<Diagnosis> found = new ArrayList<>();

  private TuningChecks(Examination run, ExaminedPod pod) {
    this.run = run;
    this.pod = pod;
  }

  static List<Diagnosis> of(Examination run, ExaminedPod pod) {
    var checks = new TuningChecks(run, pod);
    if (pod.pod().hasAnnotation(Keys.PROFILE)) {
      checks.mutated();
    } else {
      run.storedPolicies
          .flatMap(all -> run.list.read("untuned", () -> checks.whyUntuned(all)))
          .ifPresent(checks.found::add);
    }
    pod.containers().forEach(checks::listVariables);
    return checks.found;
  }

  private void mutated() {
    String policy =
        "policy " + (pod.info().policy().isEmpty() ? "(its label is gone)" : pod.info().policy());
    PodJson json = pod.pod();
    Optional<PodDrift> drift =
        pod.node()
            .filter(_ -> run.storedPolicies.isPresent())
            .flatMap(
                node ->
                    run.list.read(
                        "outdated", () -> PodDrift.of(pod.info(), node.known(), run.view)));
    boolean outdated = drift.filter(one -> one.state() == PodDrift.State.OUTDATED).isPresent();
    if (json.hasAnnotation(Keys.AUDIT)) {
      if (!outdated) {
        found.add(
            Diagnosis.note(
                "audited",
                policy + " only audits; the pod would get " + json.annotation(Keys.AUDIT),
                "Set action: Inject in the policy, and recreate the pod"));
      }
    } else if (json.hasAnnotation(Keys.SETTLED)) {
      boolean partly = drift.filter(one -> !one.unreached().isEmpty()).isPresent();
      found.add(
          Diagnosis.ok(
              "tuned",
              "%s gave it %sthe profile %s on %s: %s"
                  .formatted(
                      policy,
                      partly ? "part of " : "",
                      json.annotation(Keys.PROFILE),
                      json.nodeName(),
                      json.annotation(Keys.REASON))));
    } else if (json.nodeName().isEmpty()) {
      found.add(
          Diagnosis.note(
              "unbound",
              policy
                  + " selects it, and it gets its settings once it has a node"
                  + ContainerStates.whyPending(pod)
                      .map(why -> ". It waits because " + why)
                      .orElse(""),
              "If it goes on waiting, read `kubectl describe pod`"));
    } else {
      found.add(
          Diagnosis.problem(
              "missed",
              "it runs on NCCL's defaults: when it was bound, the operator did not answer, or "
                  + policy
                  + " no longer applied",
              RECREATE_WHEN_SOUND));
    }
    drift.ifPresent(this::drift);
  }

  private void drift(PodDrift drift) {
    // A restart gives an outdated pod new values, so only what would stay out of reach is named.
    List<String> unreached =
        drift.state() == PodDrift.State.OUTDATED
            ? drift.today().plan().map(Plan::unreached).orElse(List.of())
            : drift.unreached();
    unreached.forEach(
        sentence ->
            found.add(
                Diagnosis.problem(
                    "unreached",
                    sentence,
                    "Make that change in the manifest, and recreate the pod")));
    if (!drift.disagreements().isEmpty()) {
      found.add(
          Diagnosis.problem(
              "outdated",
              "the ranks of its job were given different values of "
                  + Excerpt.few(drift.disagreements()),
              "Recreate all the job's pods together"));
    } else if (drift.state() == PodDrift.State.OUTDATED) {
      found.add(
          Diagnosis.problem(
              "outdated",
              (pod.info().stage() == PodInfo.Stage.AUDITED
                      ? "it was only audited, and its policy now injects"
                      : "it would get other settings today, as the policy or the node has changed")
                  + changes(drift.differences()),
              pod.group().isEmpty() ? RECREATE : "Recreate all the job's pods together"));
    }
  }

  private String changes(List<Difference> differences) {
    return differences.isEmpty()
        ? ""
        : differences.stream()
            .map(one -> (pod.containers().size() > 1 ? one.container() + " " : "") + one.text())
            .collect(joining("; ", ". A restart changes ", ""));
  }

  private void listVariables(RunningContainer container) {
    String subject = "container " + container.name();
    if (!container.injected().isEmpty() && pod.isTuned()) {
      found.add(Diagnosis.ok("settings", listed(container.injected())).about(subject));
    }
    Map<String, String> own = SettingChecks.ownVariables(container);
    if (!own.isEmpty()) {
      found.add(Diagnosis.ok("variables", "it sets " + listed(own)).about(subject));
    }
  }

  static String listed(Map<String, String> variables) {
    return variables.entrySet().stream()
        .map(entry -> entry.getKey() + "=" + Excerpt.line(entry.getValue()))
        .collect(joining(" "));
  }

  private Diagnosis whyUntuned(List<GpuTopologyPolicy> stored) {
    String namespace = pod.info().namespace();
    PlanResult today;
    try {
      today = new PodMutator(run.view).atCreation(pod.pod().json(), namespace).result();
    } catch (BadInputException e) {
      return Diagnosis.problem(
          "untuned",
          "it is past a limit: " + e.getMessage(),
          "Make the pod smaller, or set its variables yourself");
    }
    if (today instanceof Skipped skipped) {
      return skipped(skipped);
    }
    String policy = today.plan().orElseThrow().policy().name();
    Instant created = Instant.parse(pod.json().at("/metadata/creationTimestamp").asText());
    if (stored.stream()
        .anyMatch(
            one ->
                one.getMetadata().getName().equals(policy)
                    && Instant.parse(one.getMetadata().getCreationTimestamp()).isAfter(created))) {
      return Diagnosis.problem(
          "untuned",
          "it is older than policy " + policy + ", and running pods are never changed",
          RECREATE);
    }
    return Checklist.unlessForbidden(() -> WebhookChecks.find(run.client), _ -> {})
        .flatMap(webhook -> webhook)
        .filter(webhook -> !webhook.covers(run.view.namespaceLabels(namespace)))
        .map(
            _ ->
                Diagnosis.problem(
                    "untuned",
                    "the webhook is not called for the namespace " + namespace,
                    "Run it in another namespace, or change webhook.excludedNamespaces or"
                        + " webhook.namespaceSelector in the chart"))
        .orElseGet(
            () ->
                Diagnosis.problem(
                    "untuned",
                    "policy "
                        + policy
                        + " would tune it today; when it was created, the operator did not answer,"
                        + " or the policy did not apply",
                    RECREATE_WHEN_SOUND));
  }

  private Diagnosis skipped(Skipped skipped) {
    long requested =
        pod.json()
            .at("/spec/containers")
            .valueStream()
            .mapToLong(one -> GpuNode.gpusIn(one.at("/resources/limits")))
            .max()
            .orElse(0);
    if (skipped.cause() == Skipped.Cause.NO_GPUS && requested > 1) {
      return Diagnosis.problem(
          "untuned",
          "no policy that selects it covers the GPUs that it asks for",
          "Add their resource, such as amd.com/gpu, to a policy's resourceNames, then recreate the"
              + " pod");
    }
    return skipped.cause() == Skipped.Cause.NO_POLICY && Math.max(requested, pod.gpus()) > 1
        ? Diagnosis.problem(
            "untuned",
            skipped.reason(),
            "Compare `kubectl get gputopologypolicies -o yaml` with the labels of the pod and its"
                + " namespace, then recreate the pod")
        : Diagnosis.note(
            "untuned",
            "it is left alone: " + skipped.reason(),
            "`gputopo explain` shows what a changed manifest would get");
  }
}
