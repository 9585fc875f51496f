package dev.gputopo.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The launcher without {@code --from}, against a stand-in for nvidia-smi. */
class ThisMachineTest {
  @TempDir Path bin;

  private Shell gputopo(String nvidiaSmi, String command) throws IOException {
    Path program = Files.writeString(bin.resolve("nvidia-smi"), "#!/bin/sh\n" + nvidiaSmi);
    Files.setPosixFilePermissions(program, PosixFilePermissions.fromString("rwx------"));
    return Shell.run(
        Map.of("PATH", bin + ":" + System.getenv("PATH"), "NVLINK_MODE", ""),
        "",
        Shell.GPUTOPO,
        command);
  }

  @Test
  void bothMatricesAreRead() throws IOException {
    String script =
        """
        case $2 in -m) cell=PHB ;; *) cell=CNS ;; esac
        printf 'GPU0 GPU1\\nGPU0 X %s\\nGPU1 %s X\\n' $cell $cell
        """;

    assertThat(gputopo(script, "inspect").succeeded().out())
        .contains("gputopo.dev/nvlink=none", "gputopo.dev/p2p=none");
  }

  @Test
  void aBrokenDriverIsNeverTakenForNoNvlink() throws IOException {
    Shell env = gputopo("echo 'Driver/library version mismatch'; exit 18", "env");

    assertThat(env)
        .isEqualTo(
            new Shell(
                4,
                "false\n",
                "gputopo: `nvidia-smi topo -m` failed: Driver/library version mismatch\n"));
  }

  @Test
  void noGpuTurnsP2pOff() throws IOException {
    String script = "echo 'No devices were found'; exit 6";

    assertThat(gputopo(script, "env").succeeded().out()).contains("export NCCL_P2P_DISABLE=1");
    assertThat(gputopo(script, "inspect").code()).isEqualTo(4);
  }
}
