package dev.gputopo.cli;

import dev.gputopo.agent.NodeAgent;
import dev.gputopo.agent.NodePublisher;
import dev.gputopo.agent.TopologySource;
import dev.gputopo.cli.cluster.Kubeconfig;
import dev.gputopo.core.BadInputException;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "agent",
    description = "Publish a machine's topology on its Node, in the cluster of KUBECONFIG.")
final class AgentCommand implements Callable<Integer> {
  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  Main main;

  @Option(
      names = "--node",
      required = true,
      paramLabel = "NAME",
      description = "The Node to label.")
  String node = "";

  @Mixin FromOption from = new FromOption();

  @Option(names = "--once", description = "Publish and exit.")
  boolean once;

  @Option(
      names = "--interval",
      paramLabel = "SECONDS",
      description = "Time between two looks. Default: ${DEFAULT-VALUE}.")
  int intervalSeconds = 60;

  @Override
  public Integer call() throws InterruptedException {
    if (intervalSeconds < 1) {
      throw new BadInputException("--interval must be at least 1");
    }
    String name = Kubeconfig.nodeName(node);
    TopologySource source = from.source(main);
    if (from.path != null) {
      // A wrong file is a mistake to report now, not an outage to wait out.
      source.read();
    }
    try (KubernetesClient client = Kubeconfig.client(Kubeconfig.load())) {
      var agent = new NodeAgent(source, new NodePublisher(client, name));
      if (once) {
        agent.publishOnce();
      } else {
        agent.run(Duration.ofSeconds(intervalSeconds));
      }
    }
    return 0;
  }
}
