package dev.gputopo.cli.service;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.net.URL;
import java.util.ArrayList;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class HeapTrimmerTest {
  /** Fills its heap, and prints what {@code /healthz} then answers. */
  static final class Filled {
    static void main() throws Exception {
      try (var server =
          new StatusServer(
              StatusServer.parse("127.0.0.1:0"),
              Optional::empty,
              Optional::empty,
              new PrometheusRegistry())) {
        URL health = URI.create("http://127.0.0.1:" + server.port() + "/healthz").toURL();
        Callable<Integer> status =
            () -> ((HttpURLConnection) health.openConnection(Proxy.NO_PROXY)).getResponseCode();
        System.out.println(status.call());
        var kept = new ArrayList<byte[]>();
        Runtime runtime = Runtime.getRuntime();
        HeapTrimmer.start();
        for (int second = 0; second < 60 && HeapTrimmer.whyFull().isEmpty(); second++) {
          System.gc();
          while (runtime.totalMemory() - runtime.freeMemory() < 0.93 * runtime.maxMemory()) {
            kept.add(new byte[16 << 10]);
          }
          Thread.sleep(1000);
        }
        System.out.println(status.call() + " " + !kept.isEmpty());
      }
    }
  }

  @Test
  void healthzFailsOnceTheHeapIsFull() throws IOException {
    Process process =
        new ProcessBuilder(
                System.getProperty("java.home") + "/bin/java",
                "-Xmx128m",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                Filled.class.getName())
            .redirectErrorStream(true)
            .start();

    assertThat(process.inputReader(UTF_8).readAllLines()).containsExactly("200", "503 true");
  }
}
