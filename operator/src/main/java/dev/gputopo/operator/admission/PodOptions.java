package dev.gputopo.operator.admission;

import dev.gputopo.core.Keys;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.tuning.Mode;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** What a pod's author asks for in its annotations. */
record PodOptions(boolean skip, Mode mode, Set<String> leaveAlone, List<String> warnings) {
  static PodOptions of(PodJson pod) {
    Map<String, String> annotations = pod.annotations();
    String text = annotations.getOrDefault(Keys.MODE, Mode.AUTO.toString());
    boolean skip = text.strip().equalsIgnoreCase("Skip");
    Optional<Mode> mode = Mode.parse(text);
    return new PodOptions(
        skip,
        mode.orElse(Mode.AUTO),
        Pattern.compile("\\W+")
            .splitAsStream(annotations.getOrDefault(Keys.LEAVE_ALONE, ""))
            .collect(Collectors.toSet()),
        skip || mode.isPresent()
            ? List.of()
            : List.of(
                "%s: %s is ignored; use Auto, ForceOn, ForceOff, PcieP2P or Skip"
                    .formatted(Keys.MODE, Excerpt.of(text))));
  }
}
