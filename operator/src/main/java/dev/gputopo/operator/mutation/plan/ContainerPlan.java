package dev.gputopo.operator.mutation.plan;

import dev.gputopo.core.engine.Launch;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.tuning.Profile;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.rule.ContainerTuner;
import dev.gputopo.core.tuning.rule.Setting;
import dev.gputopo.operator.model.ContainerModel;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What one container gets.
 *
 * @param gpus how many GPUs it has on the node
 * @param settings its slots in order, each with its value and the reason for it
 * @param unreached a sentence for each setting that is needed on the node and may not reach the
 *     process
 */
public record ContainerPlan(
    ContainerModel container,
    int gpus,
    Profile profile,
    Map<Slot, Setting> settings,
    String reason,
    List<String> unreached) {

  public String name() {
    return container.name();
  }

  public Map<Slot, String> values() {
    return ContainerTuner.valuesOf(settings);
  }

  /**
   * Where the flag's variable goes in the container's script, if that is how it reaches the engine.
   */
  public Optional<Launch.ScriptEdit> scriptEdit() {
    return container
        .launch()
        .flag()
        .script()
        .filter(edit -> settings.containsKey(Slot.SCRIPT_FLAG) && !edit.offsets().isEmpty());
  }

  public boolean appendsArgument() {
    return settings.containsKey(Slot.ENGINE_FLAG);
  }

  /** Returns the sentence, prefixed with this container's name. */
  public String about(String sentence) {
    return about(container, sentence);
  }

  static String about(ContainerModel container, String sentence) {
    return "container " + Excerpt.of(container.name()) + ": " + sentence;
  }
}
