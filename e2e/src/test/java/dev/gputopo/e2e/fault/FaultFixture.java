package dev.gputopo.e2e.fault;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.Keys;
import dev.gputopo.core.topology.TopologyAnnotation;
import dev.gputopo.e2e.support.BareControlPlane;
import dev.gputopo.e2e.support.FlakyProxy;
import dev.gputopo.e2e.support.Parallel;
import dev.gputopo.e2e.support.RestClient;
import dev.gputopo.e2e.support.SampleObjects;
import dev.gputopo.e2e.support.ServiceProcess;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentSkipListMap;

/**
 * A cluster whose operator reaches it through a flaky proxy. Each node has an adapter of its own
 * name, so a pod's settings show whose they are.
 */
final class FaultFixture implements AutoCloseable {
  static final String NVLINK = "nvlink";
  static final String NO_P2P = "no-p2p";

  private static final Map<String, String> SAMPLES =
      Map.of(NVLINK, "rtx3090-bridged", NO_P2P, "rtx4090-pair");

  final BareControlPlane lab = new BareControlPlane();
  final FlakyProxy proxy = new FlakyProxy(lab.plane.kubeconfig());

  /** By node. */
  final Map<String, String> profiles = new ConcurrentSkipListMap<>();

  ServiceProcess operator;

  /** The policies' variables hold this, and so show which version a pod got. */
  int policyVersion;

  private final Random random;
  private int versions;
  private int nodesMade;

  FaultFixture(int nodes, long seed) throws IOException, InterruptedException {
    random = new Random(seed);
    for (int node = 0; node < nodes; node++) {
      addNode();
    }
    applyPolicy("base", 0);
    startOperator();
  }

  void startOperator() {
    operator = ServiceProcess.operator(lab, proxy.kubeconfig, Map.of());
  }

  /** Returns an action that restores etcd to its present state, and this fixture with it. */
  Runnable snapshot() {
    Runnable restoreEtcd = lab.snapshotEtcd();
    Map<String, String> profilesThen = Map.copyOf(profiles);
    int versionThen = policyVersion;
    return () -> {
      restoreEtcd.run();
      profiles.clear();
      profiles.putAll(profilesThen);
      policyVersion = versionThen;
    };
  }

  /** The policy that a new pod would get, or empty. */
  String policyOfATrialPod() {
    return lab.rest
        .post(Traffic.PODS + "?dryRun=All", SampleObjects.pod(2))
        .at("/metadata/labels")
        .path(Keys.POLICY)
        .asText();
  }

  /** Injects the fault while pods are created and bound, and then checks all that must hold. */
  FaultInvariants inject(Fault fault) {
    var targets = new Random(random.nextLong());
    List<String> nodes = List.copyOf(profiles.keySet());
    var traffic = new Traffic(lab.rest, () -> nodes.get(targets.nextInt(nodes.size())));
    try (traffic) {
      traffic.awaitPods(2 + random.nextInt(4));
      fault.inject(this, traffic);
      traffic.awaitPods(5);
    }
    assertThat(traffic.failures).as("failed calls").isEmpty();
    return FaultInvariants.check(this);
  }

  void relabelNodes() {
    profiles.replaceAll(
        (_, profile) -> random.nextInt(4) == 0 ? NVLINK : profile.equals(NVLINK) ? NO_P2P : NVLINK);
    List<String> names = List.copyOf(profiles.keySet());
    Parallel.run(
        8,
        names.size(),
        number ->
            lab.rest.send(
                "PUT",
                "/api/v1/nodes/" + names.get(number),
                node(names.get(number)).toString().getBytes(UTF_8)));
  }

  void replaceANode() {
    String gone = List.copyOf(profiles.keySet()).get(random.nextInt(profiles.size()));
    lab.rest.send("DELETE", "/api/v1/nodes/" + gone, null);
    profiles.remove(gone);
    addNode();
  }

  void changePolicy() {
    policyVersion = ++versions;
    applyPolicy("top", policyVersion);
  }

  void deletePolicy() {
    lab.client.resources(GpuTopologyPolicy.class).withName("top").delete();
    policyVersion = 0;
  }

  @Override
  public void close() throws IOException {
    proxy.close();
    lab.close();
  }

  private void applyPolicy(String name, int version) {
    lab.applyPolicy(
        name,
        "{priority: %1$d, ibHca: ActivePorts, env: {NCCL_A: {default: v%1$d, nvlink-partial: other}, NCCL_B: {default: v%1$d, nvlink-partial: other}}}"
            .formatted(version));
  }

  private void addNode() {
    String name = "n" + nodesMade++;
    profiles.put(name, random.nextBoolean() ? NVLINK : NO_P2P);
    lab.rest.post("/api/v1/nodes", node(name));
  }

  private ObjectNode node(String name) {
    var topology =
        (ObjectNode)
            RestClient.parse(
                TopologyAnnotation.write(SampleObjects.topology(SAMPLES.get(profiles.get(name))))
                    .getBytes(UTF_8));
    topology
        .putArray("nics")
        .addObject()
        .put("name", "mlx5_" + name)
        .put("paths", "PHB PHB")
        .putArray("activePorts")
        .addObject()
        .put("linkLayer", "infiniband")
        .put("gbits", 200);
    return SampleObjects.bareNode(name, topology.toString());
  }
}
