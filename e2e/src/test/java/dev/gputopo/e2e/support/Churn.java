package dev.gputopo.e2e.support;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.cli.cluster.Kubeconfig;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** Creates and binds GPU pods, one after another, for as long as an action takes. */
public record Churn(int tuned, List<String> untuned, List<String> failed) {
  /** The sample node that it needs. */
  public static final String NODE = "rtx4090-pair";

  private static final int THREADS = 2;

  public static Churn during(Runnable action) {
    var tuned = new AtomicInteger();
    var untuned = new CopyOnWriteArrayList<String>();
    var failed = new CopyOnWriteArrayList<String>();
    var done = new AtomicBoolean();
    // A retry would hide a failed creation.
    Config config =
        new ConfigBuilder(ApiTest.client.getConfiguration())
            .withRequestRetryBackoffLimit(0)
            .build();
    try (KubernetesClient client = Kubeconfig.client(config);
        ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int thread = 0; thread < THREADS; thread++) {
        threads.execute(
            () -> {
              while (!done.get()) {
                try {
                  Pod pod =
                      client
                          .resource(
                              ApiTest.vllm("churn-" + UUID.randomUUID())
                                  .editSpec()
                                  .withSchedulerName("the-test")
                                  .endSpec()
                                  .build())
                          .create();
                  StartedContainer started = StartedContainer.from(ApiTest.bind(pod, NODE));
                  // The switches depend on the cluster's other nodes.
                  if (started
                      .withVllmSwitches()
                      .equals(StartedContainer.NO_P2P.withVllmSwitches())) {
                    tuned.incrementAndGet();
                  } else {
                    untuned.add(Instant.now() + " " + started.profile());
                  }
                  client.resource(pod).withGracePeriod(0).delete();
                  Thread.sleep(Sizes.BETWEEN_PODS);
                } catch (RuntimeException | AssertionError | InterruptedException e) {
                  failed.add(e.toString());
                  return;
                }
              }
            });
      }
      try {
        action.run();
      } finally {
        done.set(true);
      }
    }
    System.out.printf(
        "%d pods tuned, %d untuned, %d failed%n", tuned.get(), untuned.size(), failed.size());
    return new Churn(tuned.get(), untuned, failed);
  }

  public void lostNothing() {
    assertThat(failed).as("failed").isEmpty();
    assertThat(untuned).as("untuned").isEmpty();
    assertThat(tuned).isPositive();
  }
}
