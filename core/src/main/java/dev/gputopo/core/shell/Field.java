package dev.gputopo.core.shell;

import java.util.List;

/**
 * One argument, as a command would get it.
 *
 * @param gapAfter the offset in the manifest's text at which another argument can be inserted after
 *     this one
 */
public record Field(MappedText text, int gapAfter) {
  /** Joins the arguments of {@code eval} into the script that it runs. */
  public static MappedText joined(List<Field> fields) {
    var script = new MappedText();
    for (Field field : fields) {
      MappedText text = field.text();
      for (int i = 0; i < text.length(); i++) {
        boolean useWordEnd = i == text.length() - 1 && text.gapAt(i + 1) == MappedText.NOWHERE;
        script.append(text.charAt(i), useWordEnd ? field.gapAfter() : text.gapAt(i + 1));
      }
      script.append(' ', MappedText.NOWHERE);
    }
    return script;
  }
}
