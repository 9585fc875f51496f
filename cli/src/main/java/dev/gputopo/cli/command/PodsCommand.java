package dev.gputopo.cli.command;

import dev.gputopo.cli.cluster.Kubeconfig;
import dev.gputopo.cli.manifest.Manifests;
import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.cli.option.Inputs;
import dev.gputopo.cli.option.LabelSelectors;
import dev.gputopo.cli.option.WideOutputOption;
import dev.gputopo.cli.pods.PodSurvey;
import dev.gputopo.cli.pods.PodsReport;
import dev.gputopo.cli.view.text.PodsText;
import dev.gputopo.operator.policy.Policy;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.List;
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
      "  gputopo pods -l app=chat -o json",
      "  gputopo pods -A --policy new-policy.yaml"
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

  @Option(
      names = "--policy",
      paramLabel = "FILE",
      description =
          "Show what would change for each pod if these policies were applied. Writes nothing. May"
              + " be repeated.")
  List<String> policyFiles = new ArrayList<>();

  @Mixin WideOutputOption output = new WideOutputOption();

  @Override
  public Integer call() {
    List<Policy> trial =
        policyFiles.stream()
            .flatMap(name -> Manifests.policies(Inputs.read(name, main.in)).stream())
            .toList();
    Config config = main.cluster.config();
    String namespace = allNamespaces ? "" : main.cluster.namespace(config.getNamespace());
    PodsReport report;
    try (KubernetesClient client = Kubeconfig.client(config)) {
      report =
          PodsReport.of(
              LabelSelectors.check(
                  () ->
                      PodSurvey.of(
                          client,
                          namespace,
                          selector,
                          trial,
                          warning -> main.warn(List.of(warning)))),
              trial.stream().map(Policy::name).toList());
    }
    output.print(main.out, () -> PodsText.of(report, namespace, output.isWide()), report);
    return 0;
  }
}
