package dev.gputopo.agent.fault;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.agent.fake.FakeHost;
import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.agent.fake.FakeSysfs;
import dev.gputopo.agent.health.AgentMetrics;
import dev.gputopo.agent.scan.LocalTopologySource;
import dev.gputopo.agent.scan.Scan;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Through the fake NVML, whose field numbers come from NVIDIA's header. */
class FaultMonitorTest {
  private static final String PORT = "sys/class/infiniband/mlx5_0/ports/1/counters/";

  @TempDir Path directory;
  private final AgentMetrics metrics = new AgentMetrics();
  private Instant now = Instant.parse("2026-01-02T10:00:00Z");
  private FakeHost host;
  private LocalTopologySource source;
  private FaultMonitor monitor;

  @BeforeEach
  void start() {
    host = new FakeHost(directory).nvml(FakeMachine.hgxH100(2));
    host.sysfs.nic("mlx5_0", FakeSysfs.SWITCH + "/0000:18:01.0/0000:1b:00.0", 0, FakeSysfs.HDR);
    host.sysfs.nic(
        "mlx5_9",
        "pci0000:90/0000:90:01.0/0000:91:00.0",
        1,
        "4: ACTIVE|25 Gb/sec (1X EDR)|Ethernet");
    source = host.machine();
    monitor = new FaultMonitor(source, Optional.empty(), metrics.faults(), () -> now);
  }

  /** Makes one reading, and lets five minutes pass. Only the scan that is read has to be real. */
  private List<String> faultsAfter(String... lines) throws InterruptedException {
    FakeMachine machine = FakeMachine.hgxH100(2);
    Stream.of(lines).forEach(machine::with);
    host.plugIn(machine);
    Scan scan = source.scan();
    IntStream.range(0, 5).forEach(_ -> monitor.accept(scan));
    now = now.plusSeconds(300);
    return metrics.registry().scrape(name -> name.contains("last_fault")).stream()
        .flatMap(metric -> metric.getDataPoints().stream())
        .map(point -> point.getLabels().get("device") + " " + point.getLabels().get("kind"))
        .toList();
  }

  @Test
  void eachCounterThatRisesPastItsLimitIsAFault() throws InterruptedException {
    Stream.of("link_downed", "symbol_error", "local_link_integrity_errors")
        .forEach(file -> host.sysfs.write(PORT + file, "0"));
    assertThat(faultsAfter("reasons 1 8")).isEmpty();

    Stream.of("link_downed", "symbol_error", "local_link_integrity_errors")
        .forEach(file -> host.sysfs.write(PORT + file, "11"));

    assertThat(
            faultsAfter(
                "reasons 1 8",
                "counter 0 269 9000000000",
                "counter 0 270 9000000000",
                "counter 0 271 9000000000",
                "counter 0 94 50",
                "counter 0 95 1",
                "counter 0 162 1",
                "counter 0 163 600",
                "counter 1 215 1"))
        .containsExactlyInAnyOrder(
            "GPU0 software-thermal",
            "GPU0 hardware-thermal",
            "GPU0 power-brake",
            "GPU0 pcie-replays",
            "GPU0 pcie-rollovers",
            "GPU0 nvlink-recoveries",
            "GPU0 nvlink-errors",
            "GPU1 nvlink-recoveries",
            "GPU1 hardware-slowdown",
            "mlx5_0:1 rdma-flaps",
            "mlx5_0:1 rdma-errors",
            "mlx5_0:1 rdma-symbol-errors");
  }

  @Test
  void oldErrorsAResetAPowerCapAndAManagementPortAreNoFaults() throws InterruptedException {
    host.sysfs.write(PORT + "link_downed", "7");
    host.sysfs.write(PORT + "symbol_error", "0");
    host.sysfs.write(PORT.replace("mlx5_0", "mlx5_9") + "link_downed", "0");
    faultsAfter("reasons 0 4", "counter 0 95 12", "counter 1 162 3");
    host.sysfs.write(PORT + "symbol_error", "9");
    host.sysfs.write(PORT.replace("mlx5_0", "mlx5_9") + "link_downed", "5");

    assertThat(
            faultsAfter(
                "reasons 0 c", "counter 0 95 12", "counter 0 94 3", "counter 0 269 1000000"))
        .isEmpty();
    assertThat(
            metrics.registry().scrape(name -> name.contains("link_errors")).get(0).getDataPoints())
        .hasSize(2);
  }

  @Test
  void theCountersChangeNothingInAScan() throws InterruptedException {
    Scan healthy = source.scan();
    host.plugIn(FakeMachine.hgxH100(2).with("reasons 0 48").with("counter 0 163 99999"));

    assertThat(source.scan().files()).isEqualTo(healthy.files());
  }
}
