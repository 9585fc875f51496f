package dev.gputopo.agent.source.smi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.agent.scan.Scan;
import dev.gputopo.core.topology.Gpu;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NvidiaSmiSourceTest {
  private static final String UUID = "GPU-5ec2e7ab-0000-4000-8000-00000000000";

  private FakeHost host;

  @BeforeEach
  void makeHost(@TempDir Path directory) {
    host = new FakeHost(directory);
  }

  private void removeMatrix() throws IOException {
    Files.delete(host.files.root().resolve("smi/topo--m"));
  }

  @Test
  void theUuidsAreGivenButNotSaved() throws InterruptedException {
    Scan scan = host.nvidiaSmi(FakeMachine.cards(2, "NVIDIA L4")).machine().scan();

    assertThat(scan.uuids()).isEqualTo(Map.of(0, UUID + 0, 1, UUID + 1));
    assertThat(scan.files().toString()).doesNotContain(UUID);
    assertThat(host.nvml(FakeMachine.cards(1, "NVIDIA L4")).machine().scan().uuids())
        .isEqualTo(Map.of(0, FakeMachine.uuid(0)));
  }

  @Test
  void oneGpuNeedsNoMatrix() throws IOException {
    host.nvidiaSmi(FakeMachine.cards(1, "NVIDIA L4"));
    removeMatrix();

    assertThat(host.scan().topology().gpus()).map(Gpu::name).containsExactly("NVIDIA L4");
  }

  @Test
  void theListAloneShowsOneGpu() throws InterruptedException {
    Scan scan =
        host.nvidiaSmi("[ \"$1\" != -L ] || echo 'GPU 0: NVIDIA L4 (UUID: %s0)'".formatted(UUID))
            .machine()
            .scan();

    assertThat(FakeHost.labels(scan.capture())).contains("gpu-count=1 nvlink=none");
    assertThat(scan.uuids()).isEqualTo(Map.of(0, UUID + 0));
  }

  @Test
  void twoGpusWithoutAMatrixAreNeverTakenForUnlinked() throws IOException {
    host.nvidiaSmi(FakeMachine.cards(2, "NVIDIA L4"));
    removeMatrix();

    assertThatThrownBy(host::scan).hasMessageContaining("`nvidia-smi topo -m` failed");
  }
}
