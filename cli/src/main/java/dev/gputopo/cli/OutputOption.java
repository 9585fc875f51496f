package dev.gputopo.cli;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.util.DefaultPrettyPrinter;
import com.fasterxml.jackson.core.util.Separators;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.PrintWriter;
import java.util.function.Supplier;
import picocli.CommandLine.Option;

/** The {@code -o} option. */
final class OutputOption {
  enum Format {
    TEXT,
    JSON
  }

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FORMAT",
      description = "text (the default) or json.")
  Format format = Format.TEXT;

  void print(PrintWriter out, Supplier<String> text, Supplier<Object> json)
      throws JsonProcessingException {
    if (format == Format.TEXT) {
      out.print(text.get());
      return;
    }
    var separators =
        Separators.createDefaultInstance()
            .withObjectFieldValueSpacing(Separators.Spacing.AFTER)
            .withArrayEmptySeparator("");
    out.println(
        new ObjectMapper()
            .writer(new DefaultPrettyPrinter(separators))
            .writeValueAsString(json.get()));
  }
}
