package dev.gputopo.cli.command;

import dev.gputopo.cli.doctor.FleetReport;
import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.cli.option.LabelSelectors;
import dev.gputopo.cli.option.WideOutputOption;
import dev.gputopo.cli.view.text.FleetText;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "fleet",
    description =
        "List the cluster's GPU nodes by kind, with their free GPUs, and point out those that"
            + " differ from their peers.",
    footer = {"  gputopo fleet", "  gputopo fleet -o wide -l gputopo.dev/nvswitch=true"})
public final class FleetCommand implements Callable<Integer> {
  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  CommandContext main;

  @Option(
      names = {"-l", "--selector"},
      paramLabel = "SELECTOR",
      description = "Only the nodes with these labels, as for kubectl.")
  String selector = "";

  @Option(
      names = {"-A", "--all-namespaces"},
      hidden = true,
      description = "Accepted as by `kubectl get nodes`.")
  boolean allNamespaces;

  @Mixin WideOutputOption output = new WideOutputOption();

  @Override
  public Integer call() {
    FleetReport fleet;
    try (KubernetesClient client = main.cluster.client()) {
      fleet = LabelSelectors.check(() -> FleetReport.of(client, selector));
    }
    main.warn(fleet.warnings());
    output.print(main.out, () -> FleetText.of(fleet, output.isWide(), main.palette), fleet);
    return 0;
  }
}
