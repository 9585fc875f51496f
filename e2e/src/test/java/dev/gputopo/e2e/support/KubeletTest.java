package dev.gputopo.e2e.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gputopo.agent.fake.FakeLibrary;
import dev.gputopo.agent.fake.FakeMachine;
import dev.gputopo.agent.fake.FakeSysfs;
import dev.gputopo.agent.publish.NodePublisher;
import dev.gputopo.core.Keys;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;

/**
 * The real image, installed by Helm on a real kubelet. The node has two bridged pairs, by the fake
 * NVML.
 */
@Tag("kubelet")
public abstract class KubeletTest extends ApiTest {
  public static final String DRIVER = "/run/nvidia/driver";
  public static final String TAINT = "gputopo.dev/starting";

  public static KubeletCluster machine;
  private static boolean installed;

  /** Annotates our pods, so that a new number replaces them all as a new image would. */
  private static int release;

  /** The values that the release has beside those of real-node.yaml. */
  private static String values = "";

  @RegisterExtension
  public static final TestExecutionExceptionHandler SHOW_THE_CLUSTER =
      (_, failure) -> {
        System.out.println(kubectl("", "get", "pods,events", "--all-namespaces").out());
        System.out.println(
            kubectl(
                    "",
                    "logs",
                    "-n",
                    Chart.NAMESPACE,
                    "-l",
                    "app.kubernetes.io/name=gputopo",
                    "--prefix",
                    "--tail=30",
                    "--ignore-errors")
                .out());
        throw failure;
      };

  @BeforeAll
  static void startCluster() throws IOException, InterruptedException {
    if (machine == null) {
      machine = new KubeletCluster(programs);
      use(machine.controlPlane());
      addNodes(Churn.NODE);
      var driver = new FakeSysfs(machine.file("driver"));

      plugIn(FakeMachine.bridgedPairs());
      for (FakeLibrary library : List.of(FakeLibrary.NVML, FakeLibrary.CUDA)) {
        Files.copy(
            library.directory().resolve(library.file),
            Files.createDirectories(driver.root().resolve("usr/lib64")).resolve(library.file));
      }
      driver.write("runtime", FakeMachine.forRuntime(4));
    }
  }

  /** The driver comes after the agent has started, as under the GPU Operator. */
  @BeforeEach
  void install() {
    // As NVIDIA's device plugin would. A kubelet that restarts may forget it.
    kubectl(
            "",
            "patch",
            "node",
            KubeletCluster.NODE,
            "--subresource=status",
            yamlPatch("{status: {capacity: {nvidia.com/gpu: '4'}}}"))
        .succeeded();
    if (!installed) {
      // No agent runs on this node, and an uninstall has removed its topology.
      new NodePublisher(client, Churn.NODE).publish(sample(Churn.NODE));
      machine.onNode("mkdir -p %s; umount %1$s 2>/dev/null || true".formatted(DRIVER));
      kubectl(
              "",
              "taint",
              "node",
              KubeletCluster.NODE,
              "--overwrite",
              "nvidia.com/gpu=present:NoSchedule",
              TAINT + ":NoSchedule")
          .succeeded();
      assertThat(helm("install", "--create-namespace").out()).contains("pcieP2P: Reported");
      assertThat(node().getMetadata().getAnnotations()).doesNotContainKey(Keys.TOPOLOGY);
      machine.onNode("mount --bind '%s' %s".formatted(machine.file("driver"), DRIVER));
      await()
          .until(
              () ->
                  node().getSpec().getTaints().stream()
                      .noneMatch(taint -> taint.getKey().equals(TAINT)));
      await().until(() -> "default".equals(labelsOfATrialPod().get(Keys.POLICY)));
      installed = true;
      values = "";
    }
  }

  @AfterEach
  void deletePods() {
    client.pods().withGracePeriod(1).delete();
    await().until(() -> client.pods().list().getItems().isEmpty());
  }

  /** The kernel's log stands in for the GPUs' device: only a privileged container may open it. */
  public static void plugIn(FakeMachine gpus) {
    new FakeSysfs(machine.file("driver")).write("nvml", gpus.with("device 1 11").forNvml().strip());
  }

  /** Empty while the kubelet does not answer. */
  public static List<String> logOf(Pod ours) {
    return kubectl("", "-n", Chart.NAMESPACE, "logs", ours.getMetadata().getName())
        .out()
        .lines()
        .toList();
  }

  public static String metricsOf(Pod pod) {
    return client.raw(
        "/api/v1/namespaces/gputopo/pods/%s:8080/proxy/metrics"
            .formatted(pod.getMetadata().getName()));
  }

  public static void awaitUnschedulable(Pod pod, String cause) {
    await()
        .until(
            () ->
                client.resource(pod).get().getStatus().getConditions().stream()
                    .anyMatch(
                        condition ->
                            "Unschedulable".equals(condition.getReason())
                                && condition.getMessage().contains(cause)));
  }

  /** Takes the argument of Helm's --set. The hooks are left out, as the CRDs do not change. */
  public static void configure(String newValues) {
    if (!newValues.equals(values)) {
      values = newValues;
      helm("upgrade", "--no-hooks", "--set=" + values);
    }
  }

  public static void upgrade() {
    release++;
    helm("upgrade", "--set=" + values);
  }

  private static Shell helm(String verb, String... options) {
    return Chart.helm(
            kubeconfig(),
            ("%s gputopo %s --wait --timeout=3m --values=e2e/src/test/resources/real-node.yaml"
                 + " --set-string=agent.podAnnotations.release=%d,operator.podAnnotations.release=%3$d")
                .formatted(verb, Chart.PATH, release),
            options)
        .succeeded();
  }

  public static void uninstall() {
    installed = false;
    Chart.helm(kubeconfig(), "uninstall gputopo --wait").succeeded();
  }

  public static Node node() {
    return client.nodes().withName(KubeletCluster.NODE).get();
  }

  public static List<Pod> ours(String component) {
    return client
        .pods()
        .inNamespace(Chart.NAMESPACE)
        .withLabel("app.kubernetes.io/component", component)
        .list()
        .getItems();
  }

  /** With no replica of an earlier generation left. */
  public static void awaitOperators() {
    await()
        .until(
            () -> ours("operator"),
            pods ->
                pods.size() == 2
                    && pods.stream()
                        .allMatch(
                            pod ->
                                pod.getMetadata().getDeletionTimestamp() == null
                                    && client.resource(pod).isReady()));
  }

  public static PodBuilder engine(String name) {
    return vllm(name)
        .editSpec()
        .addNewToleration()
        .withKey("nvidia.com/gpu")
        .withOperator("Exists")
        .endToleration()
        .editFirstContainer()
        .withImage("localhost/engine:1")
        .endContainer()
        .endSpec();
  }

  /** What the pod's latest container has printed. */
  public static List<String> printedBy(String pod) {
    return await()
        .until(() -> kubectl("", "logs", pod).out(), log -> log.contains("started"))
        .lines()
        .toList();
  }

  public static void killContainer(Pod pod) {
    machine.onNode(
        "ctr --namespace k8s.io tasks kill --signal KILL "
            + pod.getStatus()
                .getContainerStatuses()
                .getFirst()
                .getContainerID()
                .replace("containerd://", ""));
  }

  public static int restarts(Pod pod) {
    return client
        .resource(pod)
        .get()
        .getStatus()
        .getContainerStatuses()
        .getFirst()
        .getRestartCount();
  }
}
