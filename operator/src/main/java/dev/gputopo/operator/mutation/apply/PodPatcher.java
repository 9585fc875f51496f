package dev.gputopo.operator.mutation.apply;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.engine.Launch;
import dev.gputopo.operator.mutation.plan.ContainerPlan;
import dev.gputopo.operator.mutation.plan.Plan;
import dev.gputopo.operator.mutation.pod.ConfFileVolume;
import dev.gputopo.operator.mutation.pod.ContainerJson;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.PodSlots;
import dev.gputopo.operator.mutation.pod.RecordedReferences;
import dev.gputopo.operator.mutation.pod.SharedMemory;
import dev.gputopo.operator.mutation.pod.TuningMarks;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Applies a plan to a new pod, and lists what it changed. An audit changes only the pod's metadata.
 */
public final class PodPatcher {

  private final Plan plan;
  private final PodJson pod;
  private final List<Change> changes = new ArrayList<>();

  private PodPatcher(Plan plan, PodJson pod) {
    this.plan = plan;
    this.pod = pod;
  }

  /**
   * Modifies {@code pod}, which must hold nothing of an earlier mutation. Returns every change
   * except the variables, whose values are in the plan.
   */
  public static List<Change> apply(Plan plan, PodJson pod) {
    var patcher = new PodPatcher(plan, pod);
    patcher.apply();
    PodLimits.check(plan, pod);
    return patcher.changes;
  }

  private void apply() {
    boolean keepsGroupLabel = pod.labels().containsKey(Keys.GROUP);
    if (!plan.audit()) {
      plan.containers().forEach(this::applyTo);
      plan.shm().ifPresent(this::mount);
      AffinityWriter.write(plan, pod, keepsGroupLabel, changes);
    }
    label(
        Keys.POLICY,
        plan.policy().name(),
        "the first by priority and name of those that select the pod");
    String group = plan.applied().group();
    if (!group.isEmpty()) {
      label(Keys.GROUP, group, "the pod is a rank of a multi-node job");
      // This annotation shows that the webhook added the group label, so it may replace the label
      // if it is called again for this pod.
      pod.controllerUid()
          .filter(_ -> !keepsGroupLabel)
          .ifPresent(uid -> pod.annotate(Map.of(Keys.GROUP_OWNER, uid)));
    } else if (keepsGroupLabel) {
      pod.annotate(Map.of(Keys.GROUP, TuningMarks.NO_GROUP));
    }
    if (plan.audit() && !pod.labels().containsKey(Keys.AUDITED)) {
      label(Keys.AUDITED, "true", "the policy only audits");
    }
    pod.annotate(
        RecordedReferences.annotations(
            plan.containers().stream().map(ContainerPlan::container).toList(),
            plan.policy().deviceClasses()));
    pod.annotate(PodAnnotations.of(plan));
  }

  /**
   * Sets a label. If the pod already has the label with another value, a controller may select on
   * it, so the label stays and an annotation carries the new value.
   */
  private void label(String key, String value, String reason) {
    String kept = pod.labels().get(key);
    if (kept == null) {
      pod.label(key, value);
      changes.add(new Change("metadata.labels", null, key + "=" + value, reason));
    } else if (!kept.equals(value)) {
      pod.annotate(Map.of(key, value));
      changes.add(
          new Change(
              "metadata.annotations",
              null,
              key + "=" + value,
              reason + "; its controller may select on the label, which stays"));
    }
  }

  private void applyTo(ContainerPlan container) {
    ContainerJson json = pod.container(container.name());
    String path = pathOf("containers", container.name());
    container.scriptEdit().ifPresent(edit -> editScript(json, edit, path));
    SlotWriter.write(
        json, container.settings().keySet().stream().filter(slot -> !slot.isInFile()).toList());
    if (plan.mountsConfFile(container)) {
      changes.add(
          new Change(
              path + "volumeMounts",
              null,
              ConfFileVolume.add(pod, json).toString(),
              "shows NCCL the file of its node's variables"));
    }
    if (container.appendsArgument()) {
      // Adding args cannot hide the image's CMD: a container without args has a command here, which
      // already discards it.
      json.json().withArrayProperty("args").add(PodSlots.FLAG_ARGUMENT);
      changes.add(
          new Change(
              path + "args",
              null,
              PodSlots.FLAG_ARGUMENT,
              "takes that variable to the engine as its last argument"));
    }
  }

  private void editScript(ContainerJson container, Launch.ScriptEdit edit, String path) {
    String field = edit.inCommand() ? "command" : "args";
    int index =
        edit.inCommand() ? edit.word() : edit.word() - container.json().path("command").size();
    String before = container.json().path(field).path(index).asText();
    String after = edit.applyTo(before);
    container.json().withArrayProperty(field).set(index, after);
    edit.changedLines(before)
        .forEach(
            line ->
                changes.add(
                    new Change(
                        path + field + "[" + index + "]",
                        line.before(),
                        line.after(),
                        "the shell passes the flag to the engine, or nothing if the variable is"
                            + " empty")));
  }

  /** All containers that shared the default {@code /dev/shm} share the new one. */
  private void mount(Plan.Shm shm) {
    for (String field : List.of("containers", "initContainers")) {
      for (ContainerJson container : pod.containers(field)) {
        if (SharedMemory.isDefault(pod, container)) {
          ObjectNode mount =
              container
                  .json()
                  .withArrayProperty("volumeMounts")
                  .addObject()
                  .put("name", SharedMemory.VOLUME)
                  .put("mountPath", SharedMemory.PATH);
          changes.add(
              new Change(
                  pathOf(field, container.name()) + "volumeMounts",
                  null,
                  mount.toString(),
                  shm.reason()));
        }
      }
    }
    ObjectNode volume =
        pod.json().withArray("/spec/volumes").addObject().put("name", SharedMemory.VOLUME);
    volume.putObject("emptyDir").put("medium", "Memory").put("sizeLimit", shm.size());
    changes.add(new Change("spec.volumes", null, volume.toString(), shm.reason()));
  }

  public static String pathOf(String field, String container) {
    return "spec." + field + "[" + container + "].";
  }
}
