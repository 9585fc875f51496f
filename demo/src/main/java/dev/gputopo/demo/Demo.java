package dev.gputopo.demo;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.agent.process.Programs;
import dev.gputopo.agent.publish.NodePublisher;
import dev.gputopo.cli.cluster.ClusterException;
import dev.gputopo.cli.view.text.SettingsText;
import dev.gputopo.cli.view.text.Table;
import dev.gputopo.core.Keys;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.engine.VariableExpander;
import dev.gputopo.core.label.NodeLabel;
import dev.gputopo.core.text.ShellWords;
import dev.gputopo.core.text.TextFile;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.demo.controlplane.ClusterPrograms;
import dev.gputopo.demo.controlplane.ControlPlane;
import dev.gputopo.demo.controlplane.Sandbox;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.api.v1alpha1.PolicyStatus;
import dev.gputopo.operator.mutation.pod.PodJson;
import dev.gputopo.operator.mutation.pod.PodParser;
import dev.gputopo.operator.webhook.WebhookRegistration;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** Runs the product on a local cluster. Only the GPUs and the kubelets are simulated. */
public final class Demo {
  private static final List<String> MACHINES =
      List.of("rtx3090-bridged", "rtx4090-pair", "rtx3090-two-bridges", "hgx-h100");

  private final Sandbox sandbox;
  private final ClusterPrograms programs;
  private final String mainClass;
  private final PrintWriter out;

  public Demo(Sandbox sandbox, ClusterPrograms programs, String mainClass, PrintWriter out) {
    this.sandbox = sandbox;
    this.programs = programs;
    this.mainClass = mainClass;
    this.out = out;
  }

  /** Runs the demo. With {@code empty}, it stops before the first policy. */
  public void run(boolean keep, boolean empty) throws InterruptedException {
    int steps = empty ? 2 : 6;
    out.printf(
        "[1/%d] Starting etcd, the API server, the scheduler and the controller manager...%n",
        steps);
    ControlPlane cluster = ControlPlane.start(sandbox, programs);
    try (KubernetesClient client = cluster.client()) {
      startOperator(cluster.kubeconfig());
      out.printf(
          "%n[2/%d] The agent labels four nodes from saved nvidia-smi output (labels under"
              + " %s):%n%n",
          steps, Keys.PREFIX);
      registerFleet(cluster);
      awaitOperator(client);
      if (!empty) {
        runWorkloads(cluster);
      }
    }
    if (keep) {
      sandbox.keep();
      printHowToUse(cluster.kubeconfig());
    }
  }

  private void runWorkloads(ControlPlane cluster) throws InterruptedException {
    KubernetesClient client = cluster.client();
    out.println("\n[3/6] Starting the operator and applying a policy with an empty spec...");
    applyPolicy(client);
    out.println("\n[4/6] One vLLM Deployment, four replicas. Each gets the settings for its node:");
    client.resource(resource("examples/vllm-deployment.yaml").text()).create();
    showPods(client, "vllm-", MACHINES.size());
    out.println(
        "\n"
            + "[5/6] A pod with node affinity `gputopo.dev/mesh-size Gt 3` skips the free pair on"
            + " rtx3090-two-bridges:");
    client.resource(resource("examples/large-mesh-pod.yaml").text()).create();
    showPods(client, "large-mesh", 1);
    out.println(
        "\n"
            + "[6/6] Two GB200 racks join. With `sameClique: Required`, a job's four ranks stay"
            + " in one:");
    new RackDemo(sandbox, cluster, out).run();
  }

  private void printHowToUse(Path kubeconfig) {
    out.println(
        "\n"
            + "The cluster and the operator are still running. With no kubelet, pods stay Pending"
            + " on their nodes.\n");
    out.println("  export KUBECONFIG=" + ShellWords.quote(kubeconfig.toString()));
    Path kubectl = Path.of(programs.path("kubectl"));
    if (!Programs.onPath("kubectl", System.getenv()).equals(Optional.of(kubectl))) {
      out.println(
          "  export PATH=" + ShellWords.quote(String.valueOf(kubectl.getParent())) + ":\"$PATH\"");
    }
    out.println("  kubectl get gputopologypolicies,pods -o wide");
    out.println("  ./gputopo demo --stop " + ShellWords.quote(sandbox.directory().toString()));
  }

  /** Runs the operator as a separate process, so that --keep can leave it running. */
  private void startOperator(Path kubeconfig) {
    sandbox.start(
        "operator",
        Map.of("KUBECONFIG", kubeconfig.toString()),
        List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-Djava.io.tmpdir=" + sandbox.directory() + "/",
            "-XX:+UseSerialGC",
            "-XX:-UsePerfData",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            System.getProperty("java.class.path"),
            mainClass,
            "operator",
            "--webhook-url=https://127.0.0.1:" + ControlPlane.freePorts(1).getFirst()));
  }

  private void registerFleet(ControlPlane cluster) {
    List<NodeLabel> shown =
        List.of(
            NodeLabel.GPU_COUNT,
            NodeLabel.NVLINK,
            NodeLabel.MESH_SIZE,
            NodeLabel.NVSWITCH,
            NodeLabel.P2P);
    var table = new Table().row("node", shown.stream().map(NodeLabel::text));
    for (String name : MACHINES) {
      addNode(cluster, name, name);
      Map<String, String> labels =
          cluster.client().nodes().withName(name).get().getMetadata().getLabels();
      table.row(name, shown.stream().map(label -> labels.getOrDefault(label.key(), "-")));
    }
    out.println(table.toString().indent(2).stripTrailing());
  }

  private void awaitOperator(KubernetesClient client) throws InterruptedException {
    sandbox.await(
        "the operator",
        () ->
            client
                    .admissionRegistration()
                    .v1()
                    .mutatingWebhookConfigurations()
                    .withName(WebhookRegistration.NAME)
                    .get()
                != null);
  }

  private void applyPolicy(KubernetesClient client) throws InterruptedException {
    PolicyStatus status = createPolicy(sandbox, client, "examples/default-policy.yaml");
    // The API server learns of a new webhook through a watch, so this waits until a dry run is
    // tuned.
    var trial = client.resource(resource("examples/large-mesh-pod.yaml").text());
    sandbox.await(
        "the webhook",
        () -> trial.dryRun().create().getMetadata().getLabels().containsKey(Keys.POLICY));
    out.println("\n  nodes by profile: " + status.nodesByProfile());
  }

  private void showPods(KubernetesClient client, String namePrefix, int count)
      throws InterruptedException {
    Supplier<List<Pod>> bound =
        () ->
            client.pods().list().getItems().stream()
                .filter(
                    pod ->
                        pod.getMetadata().getName().startsWith(namePrefix)
                            && pod.getSpec().getNodeName() != null)
                .sorted(
                    Comparator.comparingInt(pod -> MACHINES.indexOf(pod.getSpec().getNodeName())))
                .toList();
    sandbox.await("the scheduler", () -> bound.get().size() == count);
    for (Pod pod : bound.get()) {
      Map<String, String> annotations = pod.getMetadata().getAnnotations();
      if (!annotations.containsKey(Keys.SETTLED)) {
        throw new ClusterException(
            "pod "
                + pod.getMetadata().getName()
                + " was not tuned in time; is this machine overloaded?");
      }
      PodJson json = json(client, pod);
      Map<String, String> env = injectedEnv(json);
      String text =
          SettingsText.of(
              pod.getMetadata().getName() + " on " + pod.getSpec().getNodeName(),
              annotations.getOrDefault(Keys.PROFILE, ""),
              env,
              json.containers().getFirst().spec().argv().stream()
                  .map(word -> new VariableExpander().expand(word, env))
                  .toList(),
              annotations.getOrDefault(Keys.REASON, ""));
      out.println("\n" + text.indent(2).stripTrailing());
    }
  }

  /** Creates the policy, and returns once the operator has written its status. */
  static PolicyStatus createPolicy(Sandbox sandbox, KubernetesClient client, String file)
      throws InterruptedException {
    var policy =
        client.resource(
            client
                .getKubernetesSerialization()
                .unmarshal(resource(file).text(), GpuTopologyPolicy.class));
    policy.create();
    sandbox.await("the policy's status", () -> policy.get().getStatus() != null);
    return policy.get().getStatus();
  }

  static void addNode(ControlPlane cluster, String name, String sample) {
    NodeTopology topology =
        Capture.of(sample, List.of(resource("samples/" + sample + ".txt"))).topology();
    cluster.addNode(name, topology.gpus().size());
    new NodePublisher(cluster.client(), name).publish(topology);
  }

  static PodJson json(KubernetesClient client, Pod pod) {
    return new PodJson(client.getKubernetesSerialization().convertValue(pod, ObjectNode.class));
  }

  /** The variables that gputopo gave the first container. */
  static Map<String, String> injectedEnv(PodJson pod) {
    var variables = new LinkedHashMap<String, String>();
    PodParser.info(pod.json())
        .applied()
        .valuesOf(pod.containers().getFirst().name())
        .forEach((slot, value) -> variables.put(slot.variable(), value));
    return variables;
  }

  static TextFile resource(String name) {
    try (InputStream in = Demo.class.getResourceAsStream("/" + name)) {
      return TextFile.read(name, requireNonNull(in, name));
    } catch (IOException e) {
      throw new UncheckedIOException("cannot read the packaged " + name, e);
    }
  }
}
