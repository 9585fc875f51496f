package dev.gputopo.agent.probe.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.agent.fake.FakeSysfs;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NcclLocatorTest {
  @Test
  void findsNcclWherePipPutsIt(@TempDir Path directory) {
    var files = new FakeSysfs(directory);
    String file = "nvidia/nccl/lib/libnccl.so.2";
    Path inVenv = files.write("venv/lib/python3.12/site-packages/" + file, "");
    Path ofUser = files.write("home/.local/lib/python3.10/site-packages/" + file, "");
    files.write("venv/bin/python", "");

    assertThat(
            NcclLocator.inPythonPackages(
                Map.of("PATH", directory + "/venv/bin:/nowhere", "HOME", directory + "/home"),
                file))
        .startsWith(inVenv.toString(), ofUser.toString());
  }
}
