package dev.gputopo.diagnosis.read.recorder;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.Machines;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DataUnpicklerTest {
  private static Object read(String instructions) {
    return DataUnpickler.read(("\u0080\u0002" + instructions).getBytes(ISO_8859_1));
  }

  @Test
  void readsPlainData() {
    assertThat(read("}(X\1\0\0\0a](K\1K\2eu.")).isEqualTo(Map.of("a", List.of(1, 2)));
  }

  /** GLOBAL, STACK_GLOBAL, INST, REDUCE, BUILD, NEWOBJ and BINPERSID. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "cos\ngetcwd\n)R.",
        "NN\u0093.",
        "(ios\ngetcwd\n.",
        "N)R.",
        "}}b.",
        "N)\u0081.",
        "NQ."
      })
  void refusesWhatWouldBuildOrCallAnything(String instructions) {
    assertThatThrownBy(() -> read(instructions))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("more than plain data");
  }

  @Test
  void hasLimits() {
    assertThatThrownBy(() -> read("(".repeat(100))).hasMessageContaining("64 levels");
    assertThatThrownBy(() -> read("]".repeat(500_000))).hasMessageContaining("400,000 lists");
    assertThatThrownBy(() -> read("N".repeat(3_100_000))).hasMessageContaining("3,000,000");
    assertThatThrownBy(() -> read("X\u00ff\u00ff\u00ff\u007fa.")).hasMessageContaining("cut short");
  }

  @Test
  void aListThatHoldsItselfIsNoKey() {
    assertThatThrownBy(() -> read("}]q\0h\0aNs.")).hasMessageContaining("damaged");
  }

  @Test
  void aDamagedDumpIsReadOrRefused() throws IOException {
    byte[] whole =
        Files.readAllBytes(
            Machines.ROOT.resolve(
                "diagnosis/src/test/resources/dumps/two-groups/comm_lib_trace_rank_0"));
    var random = new Random(1);
    int refused = 0;
    for (int round = 0; round < 3000; round++) {
      byte[] damaged = whole.clone();
      random
          .ints(1 + round % 4, 2, whole.length)
          .forEach(at -> damaged[at] = (byte) random.nextInt());
      try {
        new FlightRecords().addPickle("rank_0", damaged);
      } catch (BadInputException e) {
        refused++;
      }
    }
    assertThat(refused).isBetween(100, 2900);
  }
}
