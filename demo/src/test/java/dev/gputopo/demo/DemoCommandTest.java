package dev.gputopo.demo;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.cli.Main;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the command does before it starts a cluster. */
class DemoCommandTest {
  @TempDir Path temporary;
  private final StringWriter output = new StringWriter();

  private int run(String... args) {
    var writer = new PrintWriter(output);
    return new Main(
            Map.of("HOME", temporary.toString()), InputStream.nullInputStream(), writer, writer)
        .run(args);
  }

  @Test
  void theMainCommandListsIt() {
    assertThat(run("--help")).isZero();
    assertThat(output.toString()).containsPattern("Commands:\n +demo ");
  }

  @Test
  void stopRefusesAnyOtherDirectory() throws IOException {
    Path precious = Files.createFile(temporary.resolve("precious"));

    assertThat(run("demo", "--stop", temporary.toString())).isEqualTo(2);
    assertThat(precious).exists();
  }

  @Test
  void withoutTheProgramsOrMicromambaItSaysHowToGetThem() {
    assertThat(run("demo")).isOne();
    assertThat(output.toString()).contains("etcd", "kube-apiserver", "install micromamba");
  }
}
