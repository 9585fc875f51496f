package dev.gputopo.cli.view;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.util.DefaultPrettyPrinter;
import com.fasterxml.jackson.core.util.Separators;
import com.fasterxml.jackson.databind.ObjectMapper;

/** What {@code -o json} prints. */
public final class JsonText {
  private JsonText() {}

  public static String of(Object value) {
    var separators =
        Separators.createDefaultInstance()
            .withObjectFieldValueSpacing(Separators.Spacing.AFTER)
            .withArrayEmptySeparator("");
    try {
      return DisplayText.escaped(
              new ObjectMapper()
                  .writer(new DefaultPrettyPrinter(separators))
                  .writeValueAsString(value))
          + "\n";
    } catch (JsonProcessingException e) {
      throw new IllegalStateException("a report has no JSON form", e);
    }
  }
}
