package dev.gputopo.e2e.support;

import dev.gputopo.demo.controlplane.ControlPlane;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

/** The chart on the control plane that has no kubelet, so that none of its pods start. */
public abstract class InstalledTest extends ClusterTest {
  public static final String WEBHOOK = "gputopo-webhook";

  /** Where the API server looks for the webhook, on loopback. */
  public static int port;

  @Override
  protected void startOperator() {}

  @BeforeAll
  static void install() {
    stopOperator();
    Chart.helm(
            kubeconfig(),
            "install gputopo "
                + Chart.PATH
                + " --create-namespace --no-hooks"
                + " --set=agent.startupTaint=gputopo.dev/starting,agent.degradedTaint=NoSchedule")
        .succeeded();
    // No proxy serves the Service's address here, so a call to it would leave the machine.
    port = ControlPlane.freePorts(1).getFirst();
    patchWebhooks(
        "{op: replace, path: /webhooks/N/clientConfig/service/port, value: %d}".formatted(port));
    kubectl(
            "",
            "-n",
            Chart.NAMESPACE,
            "patch",
            "service",
            WEBHOOK,
            yamlPatch("{spec: {type: ExternalName, externalName: localhost}}"))
        .succeeded();
  }

  @AfterAll
  static void uninstall() {
    Chart.helm(kubeconfig(), "uninstall gputopo --no-hooks").succeeded();
    kubectl(
            "",
            "-n",
            Chart.NAMESPACE,
            "delete",
            "serviceaccounts,clusterroles,clusterrolebindings",
            "-l",
            "app.kubernetes.io/name=gputopo")
        .succeeded();
  }

  /** Applies an operation to each webhook; {@code N} stands for the index. */
  public static void patchWebhooks(String operation) {
    kubectl(
            "",
            "patch",
            "mutatingwebhookconfiguration",
            WEBHOOK,
            "--type=json",
            "--patch",
            Stream.of("0", "1", "2")
                .map(index -> operation.replace("N", index))
                .toList()
                .toString())
        .succeeded();
  }

  public static String token(String account, String... options) {
    return kubectl(
            "",
            Stream.concat(
                    Stream.of("create", "token", "--namespace=" + Chart.NAMESPACE, account),
                    Stream.of(options))
                .toArray(String[]::new))
        .succeeded()
        .out()
        .strip();
  }
}
