package dev.gputopo.operator.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.WorkBudget;
import dev.gputopo.operator.model.PodInfo;
import dev.gputopo.operator.mutation.PodMutator;
import dev.gputopo.operator.mutation.UpdateRepair;
import dev.gputopo.operator.mutation.apply.PatchBuilder;
import dev.gputopo.operator.mutation.apply.PodAnnotations;
import dev.gputopo.operator.mutation.plan.Plan;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.view.ClusterView;
import dev.gputopo.operator.view.PodFinder;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Answers AdmissionReviews. Never denies a pod. On an error it admits the pod unchanged, with a
 * warning.
 */
public final class AdmissionHandler {
  private static final Logger LOG = LoggerFactory.getLogger(AdmissionHandler.class);

  /** {@code helm test} binds this pod in a dry run, and looks for the answer among the warnings. */
  public static final String SELF_TEST_POD = "gputopo-self-test";

  public static final String SELF_TEST_ANSWER = "the webhook has answered the self-test";

  private record Reply(ObjectNode object, List<String> warnings) {}

  private final ClusterView cluster;
  private final PodFinder pods;
  private final PodMutator mutator;
  private final AdmissionListener observer;

  public AdmissionHandler(ClusterView cluster, PodFinder pods) {
    this(cluster, pods, (_, _, _) -> {});
  }

  public AdmissionHandler(ClusterView cluster, PodFinder pods, AdmissionListener observer) {
    this.observer = observer;
    this.cluster = cluster;
    this.pods = pods;
    this.mutator = new PodMutator(cluster);
  }

  /** The AdmissionReview to send back to a caller that stops waiting after {@code timeLeft}. */
  public ObjectNode review(JsonNode request, Duration timeLeft) {
    long start = System.nanoTime();
    var result = AdmissionListener.Result.UNCHANGED;
    ObjectNode review =
        JsonNodeFactory.instance
            .objectNode()
            .put("apiVersion", "admission.k8s.io/v1")
            .put("kind", "AdmissionReview");
    ObjectNode response =
        review.putObject("response").put("uid", request.path("uid").asText()).put("allowed", true);
    List<String> warnings;
    try {
      if (!(request.get("object") instanceof ObjectNode object)) {
        throw new BadInputException("the request holds no object");
      }
      Reply reply = WorkBudget.within(timeLeft, () -> change(request, object));
      JsonNode patch = PatchBuilder.between(object, reply.object());
      if (!patch.isEmpty()) {
        result = AdmissionListener.Result.PATCHED;
        response
            .put("patchType", "JSONPatch")
            .put("patch", Base64.getEncoder().encodeToString(patch.toString().getBytes(UTF_8)));
      }
      warnings = reply.warnings();
    } catch (BadInputException e) {
      warnings = List.of("the pod was admitted unchanged: " + e.getMessage());
    } catch (RuntimeException | StackOverflowError e) {
      result = AdmissionListener.Result.ERROR;
      LOG.error("admitted {}/{} unchanged", request.path("namespace"), request.path("name"), e);
      warnings =
          List.of(
              "the pod was admitted unchanged after an error (%s); see the operator's log"
                  .formatted(e.getClass().getSimpleName()));
    }
    warnings.forEach(warning -> response.withArrayProperty("warnings").add("gputopo: " + warning));
    if (!request.path("dryRun").asBoolean()) {
      boolean binds = request.at("/kind/kind").asText().equals("Binding");
      observer.reviewed(
          binds
              ? AdmissionListener.Step.BINDING
              : request.path("operation").asText().equals("UPDATE")
                  ? AdmissionListener.Step.UPDATE
                  : AdmissionListener.Step.CREATION,
          result,
          Duration.ofNanos(System.nanoTime() - start));
    }
    return review;
  }

  private Reply change(JsonNode request, ObjectNode object) {
    String namespace = request.path("namespace").asText();
    boolean dryRun = request.path("dryRun").asBoolean();
    return switch (request.path("operation").asText() + " " + request.at("/kind/kind").asText()) {
      case "CREATE Pod" -> {
        PodMutator.Mutation mutation = mutator.atCreation(object, namespace);
        yield new Reply(mutation.pod(), mutation.result().warnings());
      }
      case "CREATE Binding" ->
          dryRun && object.at("/metadata/name").asText().equals(SELF_TEST_POD)
              ? new Reply(object, List.of(SELF_TEST_ANSWER))
              : bind(object, namespace);
      case "UPDATE Pod" ->
          new Reply(
              request.get("oldObject") instanceof ObjectNode stored
                  ? UpdateRepair.of(stored, object)
                  : object,
              List.of());
      default -> new Reply(object, List.of());
    };
  }

  /** The API server copies a Binding's annotations to the pod, in the write that sets its node. */
  private Reply bind(ObjectNode binding, String namespace) {
    String node = binding.at("/target/name").asText();
    Optional<PodInfo> pod =
        cluster.policies().isEmpty()
            ? Optional.empty()
            : pods.toBeBound(
                namespace,
                binding.at("/metadata/name").asText(),
                binding.at("/metadata/uid").asText(),
                node);
    Plan plan = pod.flatMap(found -> mutator.atBinding(found, node)).orElse(null);
    if (plan == null) {
      return new Reply(binding, List.of());
    }
    ObjectNode annotated = binding.deepCopy();
    PodJson.annotate(annotated, PodAnnotations.of(plan));
    return new Reply(annotated, plan.warnings());
  }
}
