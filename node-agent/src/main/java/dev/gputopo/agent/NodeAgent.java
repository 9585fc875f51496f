package dev.gputopo.agent;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.label.NodeLabel;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps one Node's labels equal to what its source shows. Stopping leaves them in place. */
public final class NodeAgent {
  private static final Logger LOG = LoggerFactory.getLogger(NodeAgent.class);

  private final TopologySource source;
  private final NodePublisher publisher;
  private List<String> loggedWarnings = List.of();

  public NodeAgent(TopologySource source, NodePublisher publisher) {
    this.source = source;
    this.publisher = publisher;
  }

  public void publishOnce() {
    Capture capture = source.read();
    if (!capture.warnings().equals(loggedWarnings)) {
      loggedWarnings = capture.warnings();
      loggedWarnings.forEach(LOG::warn);
    }
    if (publisher.publish(capture.topology())) {
      LOG.info("published {}", NodeLabel.of(capture.topology()));
    }
  }

  /** Runs until interrupted. A failed round keeps the last good labels. */
  public void run(Duration interval) throws InterruptedException {
    while (true) {
      try {
        publishOnce();
      } catch (BadInputException | NoGpuRuntimeException | KubernetesClientException e) {
        LOG.warn("labels left as they are: {}", e.getMessage());
      }
      Thread.sleep(interval);
    }
  }
}
