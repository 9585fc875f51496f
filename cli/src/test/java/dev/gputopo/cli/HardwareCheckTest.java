package dev.gputopo.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeLibrary;
import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.agent.fake.ProbeMachines;
import dev.gputopo.core.text.ShellWords;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code scripts/hardware-check} on a fake machine, with a script in place of PyTorch. */
@Tag("slow")
class HardwareCheckTest {
  @TempDir Path directory;
  private FakeHost host;

  @BeforeEach
  void theCommandRunsFromTheseClasses() throws IOException {
    host = new FakeHost(directory);
    host.environment.put(
        "GPUTOPO",
        script(
            "gputopo",
            "exec %s/bin/java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp %s dev.gputopo.cli.Main \"$@\""
                .formatted(
                    ShellWords.quote(System.getProperty("java.home")),
                    ShellWords.quote(System.getProperty("java.class.path")))));
  }

  private String script(String name, String text) throws IOException {
    Path file = host.files.write("bin/" + name, "#!/bin/sh\n" + text);
    return Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwx------"))
        .toString();
  }

  private Run check(String... args) throws IOException, InterruptedException {
    var builder =
        new ProcessBuilder(
                Stream.concat(Stream.of(Run.ROOT + "/scripts/hardware-check"), Stream.of(args))
                    .toList())
            .directory(directory.toFile())
            .redirectErrorStream(true);
    builder.environment().putAll(host.launcherEnvironment());
    Process process = builder.start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    return new Run(process.waitFor(), output, "");
  }

  @Test
  void itComparesTheSourcesRunsTwoRanksOnOneGpuAndScrubsItsReport() throws Exception {
    FakeMachine machine = ProbeMachines.cards(1);
    host.nvml(machine).nvidiaSmi(machine).runtime(FakeLibrary.CUDA, 1);
    String python =
        script(
            "python",
            """
            if [ "$1" = -c ]; then echo '%s/libnccl.so.2'; exit; fi
            echo to-gpu 0.01
            echo "$HOME/venv on $(uname -n) at 10.1.2.3 has %s" >&2\
            """
                .formatted(FakeLibrary.NCCL.directory(), FakeMachine.uuid(0)));

    Run result = check("--python", python, "--", "--host-root", host.root().toString());

    assertThat(result.code()).as(result.out()).isOne();
    assertThat(result.out().replaceAll(" +", " "))
        .contains(
            "ok NVML and nvidia-smi agree",
            "ok probe pcie: verified",
            "not checked probe p2p: there is nothing to test",
            "ok probe nccl: verified, with two ranks on the one GPU",
            "ok probe network: right values, as two nodes on one GPU",
            "not checked the all-reduce with NCCL's defaults against PyTorch")
        .containsPattern("FAILED copies to GPU0: [\\d.]+ GB/s, but 0.01 by PyTorch");
    assertThat(directory.resolve("gputopo-hardware-check.txt"))
        .content()
        .contains(
            "NET/Socket", "HOME/venv on HOST at ADDRESS has GPU-UUID", "from .../libnccl.so.2");
    assertThat(host.root().resolve("run/gputopo")).doesNotExist();
  }

  @Test
  void itHasHelpAndRefusesBadUsageAndAMachineWithoutGpus() throws Exception {
    assertThat(check("--help")).matches(run -> run.code() == 0 && run.out().startsWith("usage:"));
    assertThat(check("--fast").code()).isEqualTo(2);
    assertThat(check("--output", "no/such/directory").code()).isEqualTo(2);
    assertThat(check("--", "--host-root", host.root().toString()).code()).isEqualTo(4);
  }
}
