package dev.gputopo.cli.command;

import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.cli.option.LabelSelectors;
import dev.gputopo.cli.option.WideOutputOption;
import dev.gputopo.cli.pods.PodSurvey;
import dev.gputopo.cli.pods.PodsReport;
import dev.gputopo.cli.view.text.PodsText;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "pods",
    description =
        "List the GPU pods that have a node: whether each is tuned, and what a restart would"
            + " change.",
    footer = {
      "  gputopo pods -n serving",
      "  gputopo pods -A -o wide",
      "  gputopo pods -l app=chat -o json"
    })
public final class PodsCommand implements Callable<Integer> {
  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  CommandContext main;

  @Option(
      names = {"-A", "--all-namespaces"},
      description = "List the pods of all namespaces.")
  boolean allNamespaces;

  @Option(
      names = {"-l", "--selector"},
      paramLabel = "SELECTOR",
      description = "Only the pods with these labels, as for kubectl.")
  String selector = "";

  @Mixin WideOutputOption output = new WideOutputOption();

  @Override
  public Integer call() {
    String namespace =
        allNamespaces ? "" : main.cluster.namespace(main.cluster.config().getNamespace());
    PodsReport report;
    try (KubernetesClient client = main.cluster.client()) {
      report = PodsReport.of(LabelSelectors.check(() -> PodSurvey.of(client, namespace, selector)));
    }
    output.print(main.out, () -> PodsText.of(report, namespace, output.isWide()), report);
    return 0;
  }
}
