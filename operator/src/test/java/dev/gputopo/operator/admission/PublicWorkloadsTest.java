package dev.gputopo.operator.admission;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.gputopo.core.launch.Engine;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.operator.policy.PolicySchema;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Launch shapes that are not in the repository: run where they lie beside it. */
class PublicWorkloadsTest {
  private static final Path WORKLOADS = Pods.ROOT.resolve("../shared/workloads");

  @TestFactory
  List<DynamicTest> eachGetsWhatItExpectsOrIsLeftIntact() throws IOException {
    if (!Files.isDirectory(WORKLOADS)) {
      return List.of();
    }
    try (Stream<Path> files = Files.list(WORKLOADS)) {
      return files
          .filter(file -> file.toString().endsWith(".yaml"))
          .map(
              file ->
                  dynamicTest(file.getFileName().toString(), () -> check(Files.readString(file))))
          .toList();
    }
  }

  private static void check(String text) {
    var pod = new PodJson(Pods.yaml(text));
    Outcome outcome = Pods.settle(pod.json(), "rtx4090-pair", PolicySchema.defaultPolicy());
    String expect = header(text, "expect");
    if (expect.equals("untouched") || pod.json().at("/spec/resourceClaims").isArray()) {
      assertThat(outcome.pod()).isEqualTo(pod.json());
      return;
    }
    assertThat(PodSlots.removedFrom(new PodJson(outcome.pod()))).isEqualTo(pod);
    assertThat(outcome.decisions())
        .map(Decision::container)
        .containsExactly(header(text, "container"));
    Decision decision = outcome.decisions().getFirst();
    assertThat(decision.env()).containsEntry("NCCL_P2P_DISABLE", "1");
    boolean throughShell = !decision.argv().isEmpty() && decision.argv().getFirst().endsWith("sh");
    assertThat(decision.env().get(Variables.ENGINE_FLAG))
        .isEqualTo(expect.equals("flag") && !throughShell ? Engine.FLAG : null);
    if (expect.equals("flag") && throughShell) {
      assertThat(outcome.warnings()).anyMatch(warning -> warning.contains("through a shell"));
    }
  }

  private static String header(String text, String name) {
    return Pattern.compile("# " + name + ": (\\S+)")
        .matcher(text)
        .results()
        .findFirst()
        .orElseThrow()
        .group(1);
  }
}
