package dev.gputopo.agent.probe.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.agent.fake.FakeSysfs;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ResourceCheckTest {
  @TempDir Path root;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          0::/                 | sys/fs/cgroup/memory.max                       | 4294967296
          0::/kubepods/pod1/c2 | sys/fs/cgroup/kubepods/pod1/memory.max         | 4294967296
          9:memory:/docker/abc | sys/fs/cgroup/memory/memory.limit_in_bytes     | 4294967296
          0::/                 | proc/meminfo                                   | MemAvailable:    4194304 kB
          """)
  void eightRanksDoNotFitInFourGibibytes(String cgroup, String file, String content) {
    var files = new FakeSysfs(root);
    files.write("dev/shm/file", "");
    files.write("proc/self/cgroup", "3:cpu,cpuacct:/other\n" + cgroup);
    files.write("sys/fs/cgroup/kubepods/pod1/c2/memory.max", "max");
    files.write(file, content);

    assertThat(new ResourceCheck(root).shortage(4)).isEmpty();
    assertThat(new ResourceCheck(root).shortage(8).orElseThrow())
        .startsWith("8 ranks need 6400 MiB of memory, and the probe has 4096");
  }

  @Test
  void twoRanksNeedMoreSharedMemoryThanAContainerHasByDefault() {
    assertThat(new ResourceCheck(root).shortage(1)).isEmpty();
    assertThat(new ResourceCheck(root).shortage(2).orElseThrow())
        .startsWith("2 ranks need 160 MiB in /dev/shm, and 0 are free");
  }
}
