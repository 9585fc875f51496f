package dev.gputopo.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.label.NodeLabel;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The manual's tables and examples, checked against the code. */
class ManualTest {
  private static String page(String name) throws IOException {
    return Files.readString(Run.ROOT.resolve(name));
  }

  @Test
  void everyLabelIsListed() throws IOException {
    assertThat(page("docs/reference/labels.md"))
        .contains(Stream.of(NodeLabel.values()).map(label -> "`" + label.text() + "`").toList());
  }

  @Test
  void everyCommandIsListed() throws IOException {
    assertThat(page("docs/reference/commands.md"))
        .contains(
            new Main(Map.of(), InputStream.nullInputStream(), null, null)
                .commandLine("").getSubcommands().keySet().stream()
                    .map(name -> "`" + name + "`")
                    .toList());
  }

  @Test
  void everyCommandsHelpHasExamplesThatParse() {
    var main = new Main(Map.of(), InputStream.nullInputStream(), null, null);
    assertThat(main.commandLine("").getSubcommands().keySet())
        .allSatisfy(
            name -> {
              List<String> examples =
                  Run.of(name, "--help")
                      .out()
                      .replaceFirst("(?s).*\nExamples:\n", "")
                      .lines()
                      .toList();
              assertThat(examples)
                  .isNotEmpty()
                  .allSatisfy(
                      example -> {
                        assertThat(example).startsWith("  gputopo " + name);
                        main.commandLine(name)
                            .setCaseInsensitiveEnumValuesAllowed(true)
                            .parseArgs(example.replaceAll("  gputopo | >.*", "").split(" "));
                      });
            });
  }

  @Test
  void theReadmesDiagramIsWhatInspectDraws() throws IOException {
    assertThat(Run.of("inspect", "--from", Run.sample("hgx-h100"), "-o", "svg").out())
        .isEqualTo(page("docs/hgx-h100.svg"));
  }

  @Test
  void everyLinkLeadsToAFileAndAHeading() throws IOException {
    try (Stream<Path> docs = Files.walk(Run.ROOT.resolve("docs")).filter(Files::isRegularFile)) {
      for (Path page :
          Stream.concat(
                  docs,
                  Stream.of("README.md", "CONTRIBUTING.md", "CHANGELOG.md").map(Run.ROOT::resolve))
              .toList()) {
        Matcher link =
            Pattern.compile("\\]\\((?!https?:)([^)#]*)#?([^)]*)\\)")
                .matcher(Files.readString(page));
        while (link.find()) {
          Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
          assertThat(target).as("%s in %s", link.group(), page).exists();
          if (!link.group(2).isEmpty()) {
            assertThat(
                    Files.readAllLines(target).stream()
                        .filter(line -> line.startsWith("#"))
                        .map(
                            line ->
                                line.toLowerCase(Locale.ROOT)
                                    .replaceAll("^#+ |[^\\w -]", "")
                                    .replace(' ', '-')))
                .as("%s in %s", link.group(), page)
                .contains(link.group(2));
          }
        }
      }
    }
  }
}
