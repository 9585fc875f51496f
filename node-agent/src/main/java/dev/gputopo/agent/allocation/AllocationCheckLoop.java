package dev.gputopo.agent.allocation;

import dev.gputopo.agent.health.AllocationMetrics;
import dev.gputopo.agent.kubelet.GpuInventory;
import dev.gputopo.agent.kubelet.InventoryListener;
import dev.gputopo.agent.kubelet.KubeletClient;
import dev.gputopo.agent.publish.NodeClient;
import dev.gputopo.core.text.Excerpt;
import java.nio.file.Files;
import java.util.Optional;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the allocation check after each scan, on a thread of its own, so that a slow kubelet delays
 * no scan.
 */
public final class AllocationCheckLoop implements InventoryListener {
  private static final Logger LOG = LoggerFactory.getLogger(AllocationCheckLoop.class);

  private final KubeletClient kubelet;
  private final AllocationCheck check;
  private final BlockingQueue<GpuInventory> waiting = new ArrayBlockingQueue<>(1);
  private final Thread thread = Thread.ofVirtual().name("allocation-check").unstarted(this::run);

  private AllocationCheckLoop(KubeletClient kubelet, AllocationCheck check) {
    this.kubelet = kubelet;
    this.check = check;
  }

  public static AllocationCheckLoop start(
      KubeletClient kubelet, NodeClient node, AllocationMetrics metrics) {
    var loop = new AllocationCheckLoop(kubelet, new AllocationCheck(kubelet, node, metrics));
    loop.thread.start();
    return loop;
  }

  @Override
  public void scanned(Optional<GpuInventory> found) {
    found.ifPresent(waiting::offer);
  }

  @Override
  public void close() {
    thread.interrupt();
  }

  private void run() {
    Optional<String> lastProblem = Optional.empty();
    try {
      while (true) {
        Optional<String> problem = check(waiting.take());
        if (problem.isPresent() && !problem.equals(lastProblem)) {
          LOG.atInfo().addKeyValue("cause", problem.get()).log("the pods' GPUs are not checked");
        }
        lastProblem = problem;
      }
    } catch (InterruptedException e) {
      LOG.debug("stopped");
    }
  }

  /** Runs the allocation check. Returns why it could not run, or empty if it ran. */
  private Optional<String> check(GpuInventory inventory) {
    if (!Files.exists(kubelet.podResourcesSocket())) {
      return Optional.of(kubelet.podResourcesSocket() + " is missing or not accessible");
    }
    try {
      check.run(inventory);
      return Optional.empty();
    } catch (RuntimeException e) {
      return Optional.of(Excerpt.line(String.valueOf(e.getMessage())));
    }
  }
}
