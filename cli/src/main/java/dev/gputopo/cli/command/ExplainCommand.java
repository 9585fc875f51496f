package dev.gputopo.cli.command;

import dev.gputopo.cli.cluster.Kubeconfig;
import dev.gputopo.cli.doctor.GpuNode;
import dev.gputopo.cli.explain.Destination;
import dev.gputopo.cli.explain.ExplainReport;
import dev.gputopo.cli.explain.ExplainText;
import dev.gputopo.cli.explain.Explainer;
import dev.gputopo.cli.explain.Explanation;
import dev.gputopo.cli.manifest.ManifestFiles;
import dev.gputopo.cli.manifest.Manifests;
import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.cli.option.FromOption;
import dev.gputopo.cli.option.Inputs;
import dev.gputopo.cli.option.LabelSelectors;
import dev.gputopo.cli.option.MachineOptions;
import dev.gputopo.cli.option.WideOutputOption;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.operator.cache.LiveClusterView;
import dev.gputopo.operator.crd.PolicySchema;
import dev.gputopo.operator.kube.Names;
import dev.gputopo.operator.kube.Namespaces;
import dev.gputopo.operator.policy.Policy;
import dev.gputopo.operator.view.PolicyOverrideClusterView;
import dev.gputopo.operator.view.SnapshotClusterView;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "explain",
    description =
        "Preview the settings that a manifest's pods would get on a node, and why. Changes"
            + " nothing.",
    footer = {
      "  gputopo explain -f deployment.yaml --node gpu1",
      "  gputopo explain -f deployment.yaml --from topo.txt",
      "  gputopo explain --strict -f manifests/ --from h100.txt --from l40s.txt",
      "  gputopo explain --strict -f manifests/ --fleet"
    })
public final class ExplainCommand implements Callable<Integer> {
  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  CommandContext main;

  @Option(
      names = {"-f", "--filename"},
      required = true,
      paramLabel = "PATH",
      description =
          "A YAML or JSON file, a directory of them, or - for standard input. May be repeated.")
  List<String> files = new ArrayList<>();

  @Option(
      names = {"-R", "--recursive"},
      description = "Accepted as by kubectl. Directories are always searched to any depth.")
  boolean recursive;

  @Option(
      names = "--policy",
      paramLabel = "FILE",
      description =
          "The policies to apply. May be repeated. Default: with --node or --fleet the cluster's,"
              + " otherwise one with an empty spec.")
  List<String> policyFiles = new ArrayList<>();

  @Option(
      names = "--from",
      paramLabel = "PATH",
      description =
          "Preview on a machine's saved topology, such as the output of `gputopo capture`. May be"
              + " repeated. Without this, --node or --fleet, this machine is read.")
  List<String> captures = new ArrayList<>();

  @Option(
      names = "--node",
      paramLabel = "NAME",
      description = "Preview on this node of the cluster.")
  @Nullable String node;

  @Option(names = "--fleet", description = "Preview on one node of each kind in the cluster.")
  boolean fleet;

  @Option(
      names = {"-l", "--selector"},
      paramLabel = "SELECTOR",
      description = "With --fleet, only the nodes with these labels.")
  String selector = "";

  @Option(
      names = "--strict",
      description =
          "Exit with 1 on a warning, on what doctor calls a problem, and on GPUs that no policy"
              + " covers.")
  boolean strict;

  @Mixin MachineOptions machine = new MachineOptions();
  @Mixin WideOutputOption output = new WideOutputOption();

  private int warnings;

  @Override
  public Integer call() throws InterruptedException {
    checkOptions();
    ManifestFiles input = ManifestFiles.read(files, main.in);
    input.errors().forEach(error -> main.err.println("gputopo: " + error));
    if (input.workloadCount() == 0 && input.notPreviewed().isEmpty()) {
      // Input without pods is an error, so that a CI check cannot pass without checking anything.
      if (input.errors().isEmpty()) {
        throw new BadInputException(
            "expected Pods or pod templates in %s, but found 0"
                .formatted(Excerpt.few(files).equals("-") ? "standard input" : Excerpt.few(files)));
      }
      return ExceptionHandler.BAD_INPUT;
    }
    Optional<List<Policy>> policies =
        Optional.of(
                policyFiles.stream()
                    .flatMap(name -> Manifests.policies(Inputs.read(name, main.in)).stream())
                    .toList())
            .filter(given -> !given.isEmpty());

    List<Explanation> all =
        fleet || node != null ? inCluster(input, policies) : onMachines(input, policies);
    print(all, input);

    if (!input.errors().isEmpty()) {
      return ExceptionHandler.BAD_INPUT;
    }
    List<String> faults =
        Stream.concat(
                Stream.of(Plural.of(warnings, "warning")).filter(_ -> warnings > 0),
                all.stream()
                    .flatMap(one -> one.problems().stream())
                    .distinct()
                    .map(
                        check ->
                            check.equals("unreached")
                                ? "a setting that may not arrive"
                                : "the check " + check))
            .toList();
    if (strict && !faults.isEmpty()) {
      main.err.println("gputopo: --strict fails on " + String.join(", ", faults));
      return ExceptionHandler.FAILED;
    }
    return 0;
  }

  private void checkOptions() {
    var sources = new ArrayList<String>();
    if (!captures.isEmpty() || machine.namesAPlace()) {
      sources.add(captures.isEmpty() ? "a root directory" : "--from");
    }
    if (node != null) {
      sources.add("--node");
    }
    if (fleet) {
      sources.add("--fleet");
    }
    if (sources.size() > 1) {
      throw new BadInputException(
          "give %s or %s, not both".formatted(sources.get(0), sources.get(1)));
    }
    if (!selector.isEmpty() && !fleet) {
      throw new BadInputException("--selector chooses nodes, so it needs --fleet");
    }
    if (Stream.of(files, policyFiles, captures).flatMap(List::stream).filter("-"::equals).count()
        > 1) {
      throw new BadInputException("only one input can be standard input");
    }
  }

  private List<Explanation> onMachines(ManifestFiles input, Optional<List<Policy>> given)
      throws InterruptedException {
    List<Policy> policies = given.orElseGet(() -> List.of(PolicySchema.defaultPolicy()));
    var machines = new LinkedHashMap<String, NodeTopology>();
    for (String path : captures.isEmpty() ? List.of("") : captures) {
      var from = new FromOption();
      from.path = captures.isEmpty() ? null : path;
      from.machine = machine;
      Capture capture = from.read(main);
      capture
          .warnings()
          .forEach(warning -> warn(captures.size() > 1 ? path + ": " + warning : warning));
      machines.put(path, capture.topology());
    }
    if (policies.stream()
        .flatMap(policy -> policy.spec().namespaceSelector().keys())
        .anyMatch(key -> !key.equals(Namespaces.NAME_LABEL))) {
      warn("a policy selects on namespace labels, which only --node and --fleet can look up");
    }
    return new Explainer(
            Destination.machines(machines, policies),
            machines.size() > 1,
            main.cluster.namespace(null))
        .explain(input);
  }

  private List<Explanation> inCluster(ManifestFiles input, Optional<List<Policy>> given) {
    Config config = main.cluster.config();
    try (KubernetesClient client = Kubeconfig.client(config)) {
      var live = new LiveClusterView(client);
      var cluster =
          new SnapshotClusterView(
              given.isEmpty() ? live : new PolicyOverrideClusterView(live, given.get()));
      String name = node;
      List<Destination> targets =
          name == null
              ? Destination.fleet(
                  LabelSelectors.check(() -> GpuNode.list(client, selector)), cluster)
              : List.of(
                  Destination.node(
                      GpuNode.find(client, Names.node(name))
                          .orElseThrow(
                              () ->
                                  new BadInputException(
                                      "there is no Node " + Excerpt.of(name) + " in this cluster")),
                      cluster));
      if (targets.isEmpty()) {
        throw new BadInputException("--fleet found no GPU node in this cluster");
      }
      if (fleet && cluster.policies().isEmpty()) {
        warn(
            "the cluster has no GpuTopologyPolicy, so no pod would be tuned; give one with"
                + " --policy");
      }
      return new Explainer(targets, fleet, main.cluster.namespace(config.getNamespace()))
          .explain(input);
    }
  }

  /** One file on one node is shown in full. Anything more is summed up, unless -o wide is given. */
  private void print(List<Explanation> all, ManifestFiles input) {
    boolean severalFiles =
        files.size() > 1
            || (!files.contains("-") && Files.isDirectory(Inputs.path(files.getFirst())));
    boolean severalNodes = fleet || captures.size() > 1;
    boolean summary = severalFiles || severalNodes;
    Function<Explanation, String> heading =
        one ->
            (summary ? one.file() + ": " : "")
                + Excerpt.line(one.source())
                + (severalNodes ? " on " + one.node() : "");
    for (Explanation one : all) {
      String prefix = all.size() == 1 && !summary ? "" : heading.apply(one) + ": ";
      one.warnings().forEach(warning -> warn(prefix + warning));
    }
    input.notPreviewed().forEach(this::warn);
    List<Explanation> shown =
        all.stream().filter(one -> one.hasGpus() || (all.size() == 1 && !summary)).toList();
    Supplier<String> text =
        () ->
            shown.isEmpty()
                ? ""
                : summary
                    ? ExplainText.summary(shown)
                        + (output.isWide() ? "\n" + ExplainText.details(shown, heading, true) : "")
                    : ExplainText.details(shown, heading, all.size() > 1);
    output.print(
        main.out,
        () ->
            text.get()
                + (shown.size() < all.size()
                    ? (shown.isEmpty() ? "" : "\n") + ExplainText.withoutGpus(all)
                    : ""),
        ExplainReport.of(all, input, summary));
  }

  private void warn(String warning) {
    warnings++;
    main.warn(List.of(warning));
  }
}
