package dev.gputopo.cli.command;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.gputopo.cli.doctor.Depth;
import dev.gputopo.cli.doctor.DoctorTarget;
import dev.gputopo.cli.doctor.InstallationDoctor;
import dev.gputopo.cli.doctor.JobDoctor;
import dev.gputopo.cli.doctor.JobName;
import dev.gputopo.cli.doctor.NodeDoctor;
import dev.gputopo.cli.doctor.PodDoctor;
import dev.gputopo.cli.doctor.Rank;
import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.cli.option.FromOption;
import dev.gputopo.cli.option.Inputs;
import dev.gputopo.cli.option.JobOption;
import dev.gputopo.cli.option.OutputOption;
import dev.gputopo.cli.ras.RasClient;
import dev.gputopo.cli.ras.RasSampler;
import dev.gputopo.cli.view.text.DoctorText;
import dev.gputopo.cli.view.text.RankTable;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.diagnosis.BugReport;
import dev.gputopo.diagnosis.Doctor;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.facts.Traces;
import dev.gputopo.diagnosis.result.Diagnosis;
import dev.gputopo.diagnosis.result.Finding;
import dev.gputopo.diagnosis.result.NotChecked;
import dev.gputopo.operator.kube.Names;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "doctor",
    description =
        "Find why a job hangs or is slow: check the installation, a node, a pod, a whole job, a log"
            + " or this machine. Exits 1 if something needs action.",
    footer = {
      "  gputopo doctor",
      "  gputopo doctor node gpu1",
      "  gputopo doctor pod vllm-0 -n serving",
      "  gputopo doctor job jobset/train --live",
      "  gputopo doctor machine --gpus 4",
      "  gputopo doctor --from job.log"
    })
public final class DoctorCommand implements Callable<Integer> {
  /** The command's JSON. {@code ranks} is empty except for {@code doctor job}. */
  record Report(
      boolean needsAction,
      @JsonInclude(JsonInclude.Include.NON_EMPTY) List<Rank> ranks,
      List<Finding> findings,
      List<NotChecked> notChecked) {
    static Report of(List<Rank> ranks, Diagnosis all) {
      return new Report(all.needsAction(), ranks, all.findings(), all.notChecked());
    }
  }

  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  CommandContext main;

  @CommandLine.Parameters(
      arity = "0..3",
      paramLabel = "node NAME | pod NAME | job KIND/NAME | machine",
      hideParamSyntax = true,
      description =
          "What to check. Default: the installation, all its GPU nodes, and their pods' variables.")
  List<String> target = new ArrayList<>();

  @Option(
      names = "--no-logs",
      description = "Do not read the logs of a pod's or a job's containers.")
  boolean noLogs;

  @Option(
      names = "--live",
      description =
          "Also ask the running job's NCCL where its ranks stand, through a port-forward.")
  boolean live;

  @Option(
      names = "--ras",
      paramLabel = "HOST:PORT",
      description =
          "Ask NCCL's RAS service at this address, with no cluster. Its port is 28028 by default.")
  @Nullable String ras;

  @Option(
      names = "--force",
      description =
          "With --live or --ras: also ask an NCCL older than 2.29.2, which that can crash.")
  boolean force;

  @Option(
      names = {"-l", "--selector"},
      paramLabel = "SELECTOR",
      description = "In place of a name: the pods, or otherwise the nodes, with these labels.")
  String selector = "";

  @Option(
      names = {"-A", "--all-namespaces"},
      description = "With `pod`: the GPU pods of every namespace.")
  boolean allNamespaces;

  @Mixin JobOption job = new JobOption();
  @Mixin FromOption from = new FromOption();
  @Mixin OutputOption output = new OutputOption();

  @Override
  public Integer call() throws InterruptedException {
    // Validate --gpus before anything is read.
    var _ = job.gpus();
    DoctorTarget what =
        DoctorTarget.of(
            target,
            from.path != null || from.machine.namesAPlace(),
            !selector.isEmpty(),
            allNamespaces);
    if (job.gpus().isPresent()
        && what.kind() != DoctorTarget.Kind.NODE
        && what.kind() != DoctorTarget.Kind.MACHINE) {
      throw new BadInputException("--gpus is for a node, a capture or this machine");
    }
    checkLive(what);
    Report report =
        ras != null
            ? Report.of(List.of(), askRas(ras))
            : what.kind() == DoctorTarget.Kind.MACHINE
                ? Report.of(List.of(), machine())
                : inCluster(what);
    output.print(
        main.out,
        () ->
            (report.ranks().isEmpty() ? "" : RankTable.of(report.ranks()))
                + DoctorText.of(report.findings(), report.notChecked(), main.palette),
        () -> report);
    return report.needsAction() ? ExceptionHandler.FAILED : 0;
  }

  private void checkLive(DoctorTarget what) {
    if (live && (what.name().isEmpty() || what.kind() == DoctorTarget.Kind.NODE)) {
      throw new BadInputException("--live is for `pod NAME` and `job KIND/NAME`");
    }
    if (ras != null && (what.kind() != DoctorTarget.Kind.INSTALLATION || !selector.isEmpty())) {
      throw new BadInputException(
          "--ras names the job by itself; leave out --from, -l and any name");
    }
    if (force && !live && ras == null) {
      throw new BadInputException("--force is for --live and --ras");
    }
  }

  private Diagnosis askRas(String address) throws InterruptedException {
    var doctor = new Doctor();
    Traces traces =
        RasSampler.of(
            Inputs.address("--ras", address, RasClient.DEFAULT_PORT), force, doctor.hits());
    return doctor.examine(JobFacts.ofLogs(LogFacts.none(), "").with(traces)).diagnosis();
  }

  private Diagnosis machine() throws InterruptedException {
    Optional<BugReport> report = from.report(main);
    if (report.isPresent()) {
      return report.get().diagnose(this::jobGpus, main::warn);
    }
    Capture capture = from.read(main);
    main.warn(capture.warnings());
    return BugReport.diagnose(capture.topology(), jobGpus(capture.topology()));
  }

  private Report inCluster(DoctorTarget what) throws InterruptedException {
    var depth = new Depth(!noLogs, live, force);
    try (KubernetesClient client = main.cluster.client(from.machine.timeout())) {
      String namespace = main.cluster.namespace(client.getNamespace());
      String name = what.name();
      if (what.kind() == DoctorTarget.Kind.JOB) {
        JobDoctor.Result result = JobDoctor.examine(client, namespace, JobName.of(name), depth);
        return Report.of(result.ranks(), result.diagnosis());
      }
      return Report.of(
          List.of(),
          switch (what.kind()) {
            case POD ->
                name.isEmpty()
                    ? PodDoctor.examineAll(
                        client, allNamespaces ? "" : namespace, selector, !noLogs)
                    : PodDoctor.examine(client, namespace, name, depth);
            case NODE ->
                name.isEmpty()
                    ? NodeDoctor.examineAll(client, selector, this::jobGpus)
                    : NodeDoctor.examine(client, Names.node(name), this::jobGpus);
            default -> InstallationDoctor.examine(client, namespace, selector);
          });
    } catch (KubernetesClientException e) {
      if (!selector.isEmpty()
          && e.getCode() == HttpURLConnection.HTTP_BAD_REQUEST
          && e.getStatus() != null) {
        throw new BadInputException("--selector: " + Excerpt.line(e.getStatus().getMessage()), e);
      }
      throw e;
    }
  }

  private int jobGpus(NodeTopology node) {
    return job.gpusOn(node).orElse(0);
  }
}
