package dev.gputopo.e2e.operator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.agent.publish.NodePublisher;
import dev.gputopo.e2e.support.BareControlPlane;
import dev.gputopo.e2e.support.SampleObjects;
import dev.gputopo.e2e.support.ServiceProcess;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** A node whose {@code nvidia.com/gpu} comes from a DeviceClass, and from no device plugin. */
class DraExtendedResourceTest {
  private static final String MNNVL = "gputopo.dev/server.mnnvl";

  @Test
  void aRankWithNoImexChannelGetsMnnvlOff() throws InterruptedException {
    try (var lab = new BareControlPlane("--feature-gates=DRAExtendedResource=true")) {
      lab.addNamespace("jobs");
      lab.plane.addNode("tray", 0);
      new NodePublisher(lab.client, "tray").publish(SampleObjects.topology("gb200-rack-a"));
      lab.applyPolicy("default", "{}");
      ObjectNode rank = SampleObjects.pod(4);
      rank.withObject("/metadata/labels").put("ray.io/cluster", "job");
      Supplier<JsonNode> annotations =
          () ->
              lab.rest
                  .post("/api/v1/namespaces/jobs/pods?dryRun=All", rank)
                  .at("/metadata/annotations");

      try (ServiceProcess _ = ServiceProcess.operator(lab)) {
        assertThat(await().until(annotations::get, found -> !found.isEmpty()).has(MNNVL)).isFalse();

        lab.rest.post(
            "/apis/resource.k8s.io/v1/deviceclasses",
            "{\"metadata\":{\"name\":\"gpu.nvidia.com\"},\"spec\":{\"extendedResourceName\":\"nvidia.com/gpu\"}}");

        assertThat(annotations.get().path(MNNVL).asText()).isEqualTo("0");
      }
    }
  }
}
