package dev.gputopo.cli.view;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.gputopo.core.probe.AllReduceSelector;
import dev.gputopo.core.probe.NcclRun;
import dev.gputopo.core.probe.NcclTrial;
import dev.gputopo.core.probe.Probe;
import dev.gputopo.core.probe.Verdict;
import dev.gputopo.core.topology.AllReduce;
import dev.gputopo.core.topology.NodeTopology;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The JSON of {@code probe nccl}.
 *
 * @param allReduce the choice, as the annotation will hold it
 * @param notChecked what this run says nothing about
 */
public record NcclReport(
    String probe,
    String result,
    String library,
    String version,
    List<Test> tests,
    @Nullable AllReduce allReduce,
    List<String> notChecked) {
  /**
   * One group of GPUs under one setting.
   *
   * @param gbytes the bus bandwidth of the large message, in GB/s
   * @param microseconds the time of the small one
   * @param mediumMicroseconds the time of the medium one
   */
  @JsonInclude(JsonInclude.Include.NON_EMPTY)
  public record Test(
      List<Integer> gpus,
      String setting,
      @JsonInclude Map<String, String> variables,
      String result,
      String reason,
      String transport,
      @Nullable Double gbytes,
      @Nullable Double microseconds,
      @Nullable Double mediumMicroseconds) {}

  public static NcclReport of(NodeTopology machine, NcclRun run) {
    AllReduce choice =
        run.isConclusive() ? AllReduceSelector.select(machine, run.trials()).orElse(null) : null;
    return new NcclReport(
        Probe.NCCL.text(),
        run.verdict().text(),
        run.library().path(),
        run.library().version(),
        run.trials().stream().map(trial -> test(machine, trial)).toList(),
        choice,
        notChecked(machine, run, choice));
  }

  private static Test test(NodeTopology machine, NcclTrial trial) {
    boolean verified = trial.verdict() == Verdict.VERIFIED;
    return new Test(
        trial.indices(machine),
        trial.setting().describe(machine.vendor()),
        trial.setting().variables(machine.vendor()),
        trial.verdict().text(),
        trial.why(),
        trial.transport(),
        verified && trial.busIds().size() > 1 ? trial.gbytes() : null,
        verified ? Math.round(trial.smallNanos() / 100.0) / 10.0 : null,
        verified ? Math.round(trial.mediumNanos() / 100.0) / 10.0 : null);
  }

  private static List<String> notChecked(
      NodeTopology machine, NcclRun run, @Nullable AllReduce choice) {
    long gpus = run.trials().stream().flatMap(trial -> trial.busIds().stream()).distinct().count();
    var gaps = new ArrayList<String>();
    if (run.trials().isEmpty()) {
      gaps.add("the all-reduce, as every GPU is lost or split into slices");
    } else if (!run.isConclusive()) {
      gaps.add("the all-reduce: " + run.trials().getLast().why());
    } else if (gpus == 1) {
      gaps.add(
          "P2P, NVLink, shared memory and the choice of a setting, as they take two GPUs or more."
              + " With one GPU, the probe shows only that NCCL starts and gives right values");
    } else if (choice == null && gpus < machine.gpus().size()) {
      gaps.add("the choice of a setting, as that takes all of the machine's GPUs");
    }
    gaps.add("the network between nodes, and an engine's own all-reduce kernel");
    return gaps;
  }
}
