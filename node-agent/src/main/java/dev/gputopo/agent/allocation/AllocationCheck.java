package dev.gputopo.agent.allocation;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.agent.health.AllocationMetrics;
import dev.gputopo.agent.kubelet.GpuInventory;
import dev.gputopo.agent.kubelet.KubeletClient;
import dev.gputopo.agent.publish.NodeClient;
import dev.gputopo.agent.publish.NodeEvents;
import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.core.Keys;
import dev.gputopo.core.text.Digest;
import dev.gputopo.core.topology.Coverage;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.LinkSummary;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reports, once, each container whose GPUs straddle meshes although one mesh is large enough. The
 * Event is on the Node and names the pod, so that the agent needs no right on any tenant's pods.
 */
public final class AllocationCheck {
  public static final String REASON = Keys.STRADDLE_REASON;
  private static final Logger LOG = LoggerFactory.getLogger(AllocationCheck.class);

  private final KubeletClient kubelet;
  private final NodeClient client;
  private final AllocationMetrics metrics;
  private boolean hasRun;

  /** The names of the Events of the containers that still straddle. */
  private final Set<String> reported = new HashSet<>();

  public AllocationCheck(KubeletClient kubelet, NodeClient client, AllocationMetrics metrics) {
    this.kubelet = kubelet;
    this.client = client;
    this.metrics = metrics;
  }

  /**
   * Checks each container's GPUs. Asks the kubelet only if the machine is partly NVLinked, as only
   * there can a choice of GPUs be bad.
   */
  public void run(GpuInventory inventory) {
    Optional<LinkGraph> graph =
        inventory.topology().graph().filter(links -> links.coverage() == Coverage.PARTIAL);
    var straddling = new LinkedHashMap<KubeletClient.Holder, List<GpuIdentity>>();
    for (KubeletClient.Holder holder :
        graph.isEmpty() ? List.<KubeletClient.Holder>of() : kubelet.holders()) {
      List<GpuIdentity> gpus =
          holder.devices().stream()
              .flatMap(device -> inventory.behind(device).stream())
              .distinct()
              .sorted(Comparator.comparingInt(GpuIdentity::index))
              .toList();
      if (gpus.size() <= graph.orElseThrow().meshSize() && !inventory.isOneMesh(gpus)) {
        straddling.put(holder, gpus);
      }
    }
    metrics.straddling(straddling.size());
    var current = new HashSet<String>();
    straddling.forEach(
        (holder, gpus) ->
            current.add(
                report(
                    holder, gpus.stream().map(GpuIdentity::index).toList(), graph.orElseThrow())));
    reported.retainAll(current);
    hasRun = true;
  }

  /** Raises the container's Event unless it was already reported, and returns the Event's name. */
  private String report(KubeletClient.Holder holder, List<Integer> gpus, LinkGraph graph) {
    String message =
        "Container %s of pod %s/%s got GPUs %s, which are not all NVLinked to each other, although a mesh of this node could hold them (meshes: %s). Recreate the pod when one is free, or ask gputopo's device plugin for a whole mesh."
            .formatted(
                holder.container(),
                holder.namespace(),
                holder.pod(),
                gpus,
                LinkSummary.groups(graph.meshes()));
    String name = "gputopo-straddle." + Digest.of(client.name() + message, 16);
    if (reported.contains(name)) {
      return name;
    }
    var events = new NodeEvents(client);
    ObjectNode event = events.event(NodeEvents.Reason.STRADDLE, message);
    event
        .putObject("related")
        .put("apiVersion", "v1")
        .put("kind", "Pod")
        .put("namespace", holder.namespace())
        .put("name", holder.pod());
    try {
      try {
        events.create(event.deepCopy().set("metadata", event.objectNode().put("name", name)));
      } catch (KubernetesClientException e) {
        if (e.getCode() != HttpURLConnection.HTTP_CONFLICT || !hasRun) {
          throw e;
        }
        // The kubelet gives no pod UID, so a new pod with an earlier pod's name and GPUs gets the
        // same Event name. Its Event is created under a generated name instead.
        events.create(event);
      }
      metrics.reportedOne();
      LOG.warn(message);
    } catch (KubernetesClientException e) {
      // A conflict in the first check means that an earlier run of the agent has reported it.
      if (e.getCode() != HttpURLConnection.HTTP_CONFLICT) {
        throw e;
      }
    }
    reported.add(name);
    return name;
  }
}
