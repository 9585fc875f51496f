package dev.gputopo.e2e.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.demo.controlplane.Sandbox;
import dev.gputopo.e2e.support.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Follows docs/guides/getting-started.md in one shell, on the local cluster. Its {@code sh} blocks
 * must succeed, and its {@code console} blocks must print what they show. The {@code bash} blocks
 * are for a real cluster, where HelmInstallTest does the same steps.
 */
class GettingStartedTest {
  private static final String START = "./gputopo demo --empty";

  @Test
  void theCommandsWorkAndPrintWhatThePageShows(@TempDir Path temporary) throws IOException {
    var script = new StringBuilder();
    var shown = new StringBuilder();
    String page =
        Files.readString(Shell.ROOT.resolve("docs/guides/getting-started.md"))
            .replace("/tmp/", temporary + "/");
    for (MatchResult block :
        Pattern.compile("(?s)```(sh|console)\n(.*?)```").matcher(page).results().toList()) {
      if (block.group(1).equals("sh")) {
        // The reader runs the export lines that the first command prints.
        script.append(
            "{\n"
                + block.group(2).replace(START, "eval \"$(" + START + " | grep '^  export ')\"")
                + "} >&2\n");
      } else {
        block
            .group(2)
            .lines()
            .forEach(
                line ->
                    (line.startsWith("$ ") ? script : shown)
                        .append(line.replaceFirst("^\\$ ", "") + "\n"));
      }
    }

    try {
      Shell session =
          Shell.run(
              Map.of(
                  "TMPDIR",
                  temporary.toString(),
                  "KUBECONFIG",
                  "/dev/null",
                  "KUBECACHEDIR",
                  temporary + "/cache"),
              "",
              "bash",
              "-ec",
              script.toString());

      assertThat(session.succeeded().out()).isEqualTo(shown.toString());
      assertThat(temporary).isDirectoryNotContaining("glob:**/gputopo-*");
    } finally {
      try (Stream<Path> left = Files.list(temporary)) {
        left.filter(path -> Files.exists(path.resolve("gputopo-sandbox.pids")))
            .forEach(Sandbox::stopKept);
      }
    }
  }

  @Test
  void theCiGuidesExamplePrintsWhatItShows() throws IOException {
    String[] example =
        Files.readString(Shell.ROOT.resolve("docs/guides/ci-gate.md"))
            .replaceAll("(?s).*```console\n\\$ (.*?)```.*", "$1")
            .split("\n", 2);

    assertThat(Shell.run(Map.of(), "", "bash", "-c", example[0]).succeeded().out())
        .isEqualTo(example[1]);
  }
}
