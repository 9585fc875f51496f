package dev.gputopo.e2e.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.e2e.support.Chart;
import dev.gputopo.e2e.support.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LauncherTest {
  @Test
  void itBuildsOnlyWhenNeededAndKeepsStandardOutputClean(@TempDir Path temporary)
      throws IOException {
    Path checkout = temporary.resolve("a fresh checkout");
    try (Stream<Path> paths = Files.walk(Shell.ROOT)) {
      for (Path path :
          paths
              .map(Shell.ROOT::relativize)
              .filter(p -> !p.toString().matches("(\\.git|([^/]+/)?target)(/.*)?"))
              .toList()) {
        Files.copy(
            Shell.ROOT.resolve(path), checkout.resolve(path), StandardCopyOption.COPY_ATTRIBUTES);
      }
    }
    String launcher =
        Files.createSymbolicLink(temporary.resolve("link"), checkout.resolve("gputopo")).toString();
    Supplier<Shell> inspect =
        () ->
            Shell.run(Map.of(), "GPU0\nGPU0 X\n", launcher, "inspect", "--from", "-", "-o", "json");

    Shell first = inspect.get();
    assertThat(first.json().get("gpus")).hasSize(1);
    assertThat(first.err()).contains("building").hasLineCount(1);
    assertThat(inspect.get().err()).isEmpty();

    Path source = checkout.resolve("core/src/main/java/dev/gputopo/core/Keys.java");
    Files.setLastModifiedTime(source, FileTime.from(Instant.now()));
    assertThat(inspect.get().err()).contains("building");
    assertThat(inspect.get().err()).isEmpty();

    Files.writeString(source, "broken");
    Shell env = Shell.run(Map.of(), "", launcher, "env");
    assertThat(env.out()).isEqualTo("false\n");
    assertThat(env.err()).contains("Keys.java", "the build failed");
  }

  @Test
  void theCommandTheChartTheImageAndTheChangelogHaveOneVersion() {
    String version =
        Shell.run(Map.of(), "", Shell.GPUTOPO, "--version")
            .succeeded()
            .out()
            .strip()
            .replace("gputopo ", "");

    assertThat(Chart.read("Chart.yaml"))
        .contains("\nversion: " + version, "\nappVersion: " + version);
    assertThat(Shell.ROOT.resolve("k8s/gputopo.yaml"))
        .content()
        .contains("localhost/gputopo:" + version);
    assertThat(Shell.ROOT.resolve("CHANGELOG.md"))
        .content()
        .startsWith("# Changelog\n\n## " + version + "\n");
  }
}
