package dev.gputopo.demo;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.cli.Main;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.OptionSpec;

/**
 * Keeps the page of options true. It is in this module because only here is every command loaded.
 * -Dgputopo.update=true rewrites the page.
 */
class OptionsPageTest {
  @Test
  void thePageListsEveryOption() throws IOException {
    String page =
        "# Options\n\n"
            + "This page is generated from the commands' help. [Commands](commands.md) says what"
            + " they do.\n"
            + sections(
                new Main(Map.of(), InputStream.nullInputStream(), null, null).commandLine(""));
    Path file = Path.of(System.getProperty("gputopo.root"), "docs/reference/options.md");
    if (Boolean.getBoolean("gputopo.update")) {
      Files.writeString(file, page);
    }

    assertThat(file).hasContent(page);
  }

  private static String sections(CommandLine command) {
    String rows =
        command.getCommandSpec().args().stream()
            .filter(one -> !one.hidden() && !one.inherited())
            .filter(
                one ->
                    !(one instanceof OptionSpec option
                        && (option.usageHelp() || option.versionHelp())))
            .map(one -> "| `%s` | %s |\n".formatted(cell(syntax(one)), cell(meaning(one))))
            .collect(joining());
    String name = command.getCommandSpec().qualifiedName().replace("gputopo ", "");
    return (rows.isEmpty() ? "" : "\n## " + name + "\n\n| Option | Meaning |\n|---|---|\n" + rows)
        + command.getSubcommands().values().stream()
            .distinct()
            .map(OptionsPageTest::sections)
            .collect(joining());
  }

  private static String syntax(ArgSpec one) {
    return one instanceof OptionSpec option
        ? String.join(", ", option.names()) + (one.arity().max() > 0 ? " " + one.paramLabel() : "")
        : one.paramLabel();
  }

  private static String meaning(ArgSpec one) {
    return String.join(" ", one.description()).replace("<", "&lt;");
  }

  private static String cell(String text) {
    return text.replace("|", "\\|");
  }
}
