package dev.gputopo.cli.command;

import dev.gputopo.agent.publish.StartupTaint;
import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.operator.api.v1alpha1.GpuClique;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.crd.Crds;
import dev.gputopo.operator.helmhook.Cleanup;
import dev.gputopo.operator.helmhook.SelfTest;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "hook",
    description = "Run one of the chart's hooks by hand, on the cluster of KUBECONFIG.",
    footer = {"  gputopo hook test", "  gputopo hook cleanup --dry-run"})
public final class HookCommand {
  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  CommandContext main;

  @Command(description = "Install this release's CRDs, unless the cluster has a later release's.")
  void crds() {
    try (KubernetesClient client = main.cluster.client()) {
      main.out.println(Crds.upgrade(client, GpuTopologyPolicy.class));
      main.out.println(Crds.upgrade(client, GpuClique.class));
    }
  }

  @Command(
      description =
          "Remove gputopo's labels, annotation, condition and taint from the nodes, and the"
              + " GpuCliques. Stop the agents first.")
  void cleanup(
      @Option(
              names = "--startup-taint",
              paramLabel = "KEY",
              description = "Also remove the taint with this key.")
          @Nullable String startupTaint,
      @Option(names = "--dry-run", description = "Only print what would be removed.")
          boolean dryRun) {
    Optional<String> taint = Optional.ofNullable(startupTaint).map(StartupTaint::checkKey);
    try (KubernetesClient client = main.cluster.client()) {
      new Cleanup(client, taint, dryRun, main.out::println).run();
    }
  }

  @Command(
      description =
          "Check that the API server reaches the webhook, and that GPU nodes have a topology.")
  int test() throws InterruptedException {
    try (KubernetesClient client = main.cluster.client()) {
      List<SelfTest.Result> findings = new SelfTest(client).run(main.cluster.namespace(null));
      findings.forEach(
          finding -> main.out.println((finding.passed() ? "ok: " : "FAILED: ") + finding.text()));
      return findings.stream().allMatch(SelfTest.Result::passed) ? 0 : ExceptionHandler.FAILED;
    }
  }
}
