package dev.gputopo.demo.controlplane;

import dev.gputopo.cli.cluster.ClusterException;
import dev.gputopo.cli.cluster.Kubeconfig;
import dev.gputopo.operator.model.NodeInfo;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPairGenerator;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;

/** A real etcd, API server, scheduler and controller manager on loopback. It has no kubelet. */
public record ControlPlane(Path kubeconfig, KubernetesClient client) {
  /**
   * Starts the control plane, and returns once pods can be created. Closing the sandbox stops it.
   */
  public static ControlPlane start(
      Sandbox sandbox, ClusterPrograms programs, String... apiServerOptions)
      throws InterruptedException {
    List<Integer> ports = freePorts(3);
    String etcdUrl = "http://127.0.0.1:" + ports.get(0);
    String peerUrl = "http://127.0.0.1:" + ports.get(1);
    sandbox.start(
        "etcd",
        // Without this setting, etcd 3.4 fails watches on quiet resources. It is passed as a
        // variable, which later versions ignore.
        Map.of("ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL", "1s"),
        List.of(
            programs.path("etcd"),
            "--data-dir=" + sandbox.file("etcd"),
            "--listen-client-urls=" + etcdUrl,
            "--advertise-client-urls=" + etcdUrl,
            "--listen-peer-urls=" + peerUrl,
            "--initial-advertise-peer-urls=" + peerUrl,
            "--initial-cluster=default=" + peerUrl));

    String token = UUID.randomUUID().toString();
    Path signingKey = sandbox.write("service-accounts.key", newPrivateKey());
    Path certificate = sandbox.file("certs/apiserver.crt");
    sandbox.start(
        "kube-apiserver",
        Map.of(),
        Stream.concat(
                Stream.of(
                    programs.path("kube-apiserver"),
                    "--etcd-servers=" + etcdUrl,
                    "--cert-dir=" + sandbox.file("certs"),
                    "--bind-address=127.0.0.1",
                    "--advertise-address=127.0.0.1",
                    "--secure-port=" + ports.get(2),
                    "--endpoint-reconciler-type=none",
                    "--token-auth-file="
                        + sandbox.write("tokens.csv", token + ",admin,admin,system:masters\n"),
                    "--authorization-mode=RBAC",
                    "--allow-privileged",
                    "--service-cluster-ip-range=10.96.0.0/16",
                    "--service-account-key-file=" + signingKey,
                    "--service-account-signing-key-file=" + signingKey,
                    "--service-account-issuer=https://kubernetes.default.svc",
                    // No kubelet will come to lift the not-ready taint.
                    "--disable-admission-plugins=TaintNodesByCondition"),
                Stream.of(apiServerOptions))
            .toList());
    // This waits for the key, as the API server writes it after the certificate.
    sandbox.await(
        "the API server's certificate", () -> Files.exists(sandbox.file("certs/apiserver.key")));
    Path kubeconfig = sandbox.write("kubeconfig", kubeconfig(ports.get(2), certificate, token));
    KubernetesClient client = Kubeconfig.client(Kubeconfig.load(kubeconfig));
    sandbox.await("the API server", () -> "ok".equals(client.raw("/readyz")));

    for (String name : List.of("kube-scheduler", "kube-controller-manager")) {
      var command =
          new ArrayList<>(
              List.of(
                  programs.path(name),
                  "--kubeconfig=" + kubeconfig,
                  "--leader-elect=false",
                  "--secure-port=0"));
      if (name.equals("kube-controller-manager")) {
        // The nodelifecycle controller would evict pods from nodes that send no heartbeat, and the
        // ttl controller keeps writing to new nodes.
        command.add("--controllers=*,-nodelifecycle,-ttl");
        command.add("--service-account-private-key-file=" + signingKey);
        command.add("--root-ca-file=" + certificate);
        command.add("--flex-volume-plugin-dir=" + sandbox.file("volume-plugins"));
      }
      sandbox.start(name, Map.of(), command);
    }
    sandbox.await(
        "the controller manager",
        () -> client.serviceAccounts().inNamespace("default").withName("default").get() != null);
    return new ControlPlane(kubeconfig, client);
  }

  /**
   * Registers a Node as a kubelet with NVIDIA's device plugin would, so that pods are scheduled to
   * it.
   */
  public void addNode(String name, int gpus) {
    var resources =
        Map.of(
            "cpu",
            new Quantity("64"),
            "memory",
            new Quantity("512Gi"),
            "pods",
            new Quantity("110"),
            NodeInfo.GPU_RESOURCE,
            new Quantity(String.valueOf(gpus)));
    client
        .resource(
            new NodeBuilder()
                .withNewMetadata()
                .withName(name)
                .addToLabels("kubernetes.io/hostname", name)
                .endMetadata()
                .withNewStatus()
                .withCapacity(resources)
                .withAllocatable(resources)
                .addNewCondition()
                .withType("Ready")
                .withStatus("True")
                .endCondition()
                .endStatus()
                .build())
        .create();
  }

  /** Keeps each port open until all are chosen, so that no port is returned twice. */
  public static List<Integer> freePorts(int count) {
    if (count == 0) {
      return List.of();
    }
    try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return Stream.concat(Stream.of(socket.getLocalPort()), freePorts(count - 1).stream())
          .toList();
    } catch (IOException e) {
      throw new ClusterException("no free loopback port: " + e, e);
    }
  }

  private static String kubeconfig(int port, Path certificate, String token) {
    return """
    apiVersion: v1
    kind: Config
    current-context: gputopo
    contexts:
    - {name: gputopo, context: {cluster: gputopo, user: admin, namespace: default}}
    clusters:
    - {name: gputopo, cluster: {server: "https://127.0.0.1:%d", certificate-authority: '%s'}}
    users:
    - {name: admin, user: {token: "%s"}}
    """
        .formatted(port, certificate.toString().replace("'", "''"), token);
  }

  private static String newPrivateKey() {
    try {
      var generator = KeyPairGenerator.getInstance("RSA");
      generator.initialize(2048);
      String base64 =
          Base64.getMimeEncoder()
              .encodeToString(generator.generateKeyPair().getPrivate().getEncoded());
      return "-----BEGIN PRIVATE KEY-----\n" + base64 + "\n-----END PRIVATE KEY-----\n";
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has RSA", e);
    }
  }
}
