package dev.gputopo.diagnosis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gputopo.core.Machines;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.diagnosis.result.Finding;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Logs as people keep them. */
class BugReportTest {
  private static final String LOG =
      TextFile.read(Machines.ROOT.resolve("samples/hgx-h100.txt")).text()
          + """
          box:1:1 [0] NCCL INFO NCCL_P2P_LEVEL set by environment to LOC
          [rank1]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate "2" GiB
          """;

  @TempDir Path directory;

  private static List<Finding> findings(BugReport report) {
    return report.diagnose(_ -> 0, _ -> {}).findings();
  }

  private static List<Finding> findings(byte[] input) {
    return findings(BugReport.read("input", new ByteArrayInputStream(input)));
  }

  private static byte[] gzip(String text) throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var out = new GZIPOutputStream(bytes)) {
      out.write(text.getBytes(UTF_8));
    }
    return bytes.toByteArray();
  }

  private static String wrapped(String text, String field) {
    return text.lines()
        .map(
            line ->
                new ObjectMapper()
                        .createObjectNode()
                        .put("stream", "stderr")
                        .put(field, line + (field.equals("log") ? "\n" : ""))
                    + "\n")
        .collect(joining());
  }

  @Test
  void everyFormGivesTheFindingsOfThePlainOne() throws IOException {
    List<Finding> plain = findings(LOG.getBytes(UTF_8));

    assertThat(Logs.brief(plain))
        .startsWith("problem gpu-out-of-memory rank 1", "problem p2p-disabled");
    assertThat(
            List.of(
                gzip(LOG),
                wrapped(LOG, "log").getBytes(UTF_8),
                wrapped(LOG, "line").getBytes(UTF_8),
                gzip(wrapped(wrapped(LOG, "log"), "line")),
                ("\0".repeat(9 << 20) + LOG).getBytes(UTF_8),
                ("\0".repeat(5) + LOG).getBytes(UTF_8),
                LOG.getBytes(StandardCharsets.UTF_16BE)))
        .allSatisfy(form -> assertThat(findings(form)).isEqualTo(plain));
  }

  @Test
  void theOlderPartOfARotatedLogIsReadFirst() throws IOException {
    Files.write(
        directory.resolve("job.log.2.gz"),
        gzip("CUDA error: uncorrectable ECC error encountered\n"));
    Files.writeString(directory.resolve("job.log"), "CUDA out of memory\n");

    assertThat(Logs.brief(findings(BugReport.read(directory))))
        .containsExactly("problem ecc-error", "problem gpu-out-of-memory");
  }

  @Test
  void aFileThatIsCutShortHidesNoOtherAndNeedsAction() throws IOException {
    Files.write(directory.resolve("a.log.gz"), Arrays.copyOf(gzip(LOG), 40));
    Files.writeString(directory.resolve("b.log"), "INFO all is well\n");
    assertThat(findings(BugReport.read(directory)))
        .singleElement()
        .matches(Finding::needsAction)
        .extracting(Finding::cause)
        .asString()
        .contains("a.log.gz");

    Files.writeString(directory.resolve("b.log"), "CUDA out of memory\n");
    assertThat(Logs.brief(findings(BugReport.read(directory))))
        .containsExactly("problem gpu-out-of-memory", "unchecked unreadable-file");
  }
}
