package dev.gputopo.core.diagnosis.log;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.diagnosis.Diagnosis;
import dev.gputopo.core.diagnosis.Findings;
import dev.gputopo.core.diagnosis.JobContext;
import dev.gputopo.core.diagnosis.NotChecked;
import dev.gputopo.core.diagnosis.VariableChecks;
import dev.gputopo.core.topology.Vendor;
import dev.gputopo.core.tuning.Variables;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Everything that the logs of one job show, and what they leave open. */
public final class LogChecks {
  /** What is not checked where a log shows a failure and no cause. */
  public static final String FIRST_CAUSE = "first-cause";

  public static final NotChecked KERNEL_LOG =
      new NotChecked(
          "kernel-log",
          "whether the node's kernel logged an Xid, an SXid or an ECC error",
          "sudo dmesg | gputopo doctor --from -");

  private static final String WITH_NCCL_DEBUG =
      "NCCL_DEBUG=INFO COMMAND 2>&1 | tee job.log; gputopo doctor --from job.log";

  private LogChecks() {}

  /**
   * Judges the logs, and the variables that they show.
   *
   * @param judged the job's variables as known from elsewhere, which the caller judges itself
   */
  public static Findings of(LogScan scan, JobContext known, Map<String, String> judged) {
    var job =
        new JobContext(
            known.node(),
            known.multiGpu(),
            known.multiNode() || scan.nccl.multiNode() || scan.tests.onSeveralHosts());
    Map<String, String> variables = scan.environment.variables();
    variables.putAll(judged);
    var signatures = new SignatureChecks(scan, variables, job.multiNode());
    var found = new ArrayList<>(signatures.findings());
    Optional<Diagnosis> lateRank =
        signatures.hasCause() ? Optional.empty() : scan.watchdog.diagnose(scan.nccl);
    addNew(found, lateRank.stream().toList());
    addNew(found, ownVariables(scan, job, judged));
    boolean explained = signatures.hasCause() || lateRank.isPresent();
    addNew(found, TransportChecks.of(scan, job, variables));
    addNew(found, P2pHangChecks.of(scan, job, variables, explained).stream().toList());
    addNew(found, scan.gids.diagnose(scan, variables, signatures.failed()).stream().toList());
    addNew(found, PlatformChecks.of(scan, job, variables, signatures.failed()));
    addNew(found, ReleaseChecks.of(scan, job, variables, signatures.failed()));
    if (!scan.environment.versions().isEmpty()) {
      found.add(Diagnosis.ok("versions", listed(scan.environment.versions(), " ", ", ")));
    }
    var open = new ArrayList<NotChecked>();
    if (!explained) {
      signatures
          .unexplained()
          .or(() -> scan.hang().map(line -> line.evidence(scan.nccl)))
          .ifPresent(line -> open.addAll(UnexplainedFailure.of(scan, job, variables, line)));
    }
    if (!explained && open.isEmpty()) {
      scan.matches
          .lastException()
          .map(match -> match.lines().evidence(scan.nccl))
          .ifPresent(
              line ->
                  open.add(
                      new NotChecked(
                          "exception",
                          "whether the Python exception in line %d of %s ended a rank, as no line shows what came of it"
                              .formatted(line.lineNumber(), line.source()),
                          "gputopo doctor job KIND/NAME")));
    }
    if (!scan.nccl.any()) {
      open.add(
          new NotChecked(
              "transports",
              "which transports NCCL chose, as there is no NCCL_DEBUG=INFO log",
              WITH_NCCL_DEBUG));
    }
    if (!scan.platform.kernelLog) {
      open.add(KERNEL_LOG);
    }
    return new Findings(found, open);
  }

  /** The names of the checks of a machine that these lines settle without its topology. */
  public static Set<String> settled(LogScan scan) {
    var settled = new HashSet<String>();
    Map.of(
            "acs",
            scan.platform.acsShown,
            "iommu",
            scan.platform.iommuShown,
            "variables",
            scan.environment.hasListOfVariables(),
            "all-reduce",
            scan.bandwidth.bestAllReduce().isPresent())
        .forEach(
            (check, shown) -> {
              if (shown) {
                settled.add(check);
              }
            });
    return settled;
  }

  private static List<Diagnosis> ownVariables(
      LogScan scan, JobContext job, Map<String, String> judged) {
    Map<String, String> own = scan.environment.variables();
    own.keySet().removeAll(judged.keySet());
    // NCCL logs NCCL_P2P_DISABLE=1 as the level LOC.
    if (judged.containsKey(Variables.P2P_DISABLE)) {
      own.remove(Variables.P2P_LEVEL);
    }
    var found = new ArrayList<>(VariableChecks.of(own, job));
    // Ranks that have connected prove that their interface works, as between containers of a host.
    found.removeIf(one -> one.check().equals("local-interface") && scan.nccl.initialised);
    // AMD's tools and a list of models show no NICs, so their absence there proves nothing.
    boolean showsNics =
        job.node()
            .filter(
                node ->
                    !node.nics().isEmpty() || (node.links() != null && node.vendor() != Vendor.AMD))
            .isPresent();
    found.removeIf(one -> one.check().equals("no-such-hca") && !showsNics);
    if (!own.isEmpty()) {
      found.add(Diagnosis.ok("variables", "read from the input: " + listed(own, "=", " ")));
    }
    return found;
  }

  /** Adds the findings of checks that have not spoken yet, so that one cause is named once. */
  private static void addNew(List<Diagnosis> found, List<Diagnosis> more) {
    Set<String> named = found.stream().map(Diagnosis::check).collect(Collectors.toSet());
    more.stream().filter(one -> !named.contains(one.check())).forEach(found::add);
  }

  private static String listed(Map<String, String> values, String between, String separator) {
    return values.entrySet().stream()
        .map(entry -> entry.getKey() + between + entry.getValue())
        .collect(joining(separator));
  }
}
