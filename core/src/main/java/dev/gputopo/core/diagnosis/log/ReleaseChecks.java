package dev.gputopo.core.diagnosis.log;

import dev.gputopo.core.diagnosis.Diagnosis;
import dev.gputopo.core.diagnosis.JobContext;
import dev.gputopo.core.diagnosis.VariableChecks;
import dev.gputopo.core.tuning.AllocatorConf;
import dev.gputopo.core.tuning.Variables;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * Known bugs of particular NCCL and PyTorch releases, from their release notes and issue trackers.
 */
final class ReleaseChecks {
  /** What else must hold for a bug to be a suspect. */
  private record Facts(
      LogScan scan, JobContext job, Map<String, String> variables, boolean failed) {
    boolean hasModel(String regex) {
      return scan.model(job).filter(Pattern.compile(regex).asPredicate()).isPresent();
    }

    boolean saw(String signature) {
      return scan.matches.has(signature);
    }
  }

  /** {@code likely} makes the finding a problem. */
  private record Bug(
      String from, String fixedIn, Predicate<Facts> applies, boolean likely, String effect) {}

  private static final List<Bug> NCCL_BUGS =
      List.of(
          new Bug(
              "2.18.1",
              "2.18.3",
              facts -> facts.job().multiNode(),
              false,
              "can corrupt data with the Tree algorithm and the LL128 protocol, on nodes with one"
                  + " NIC for each GPU"),
          new Bug(
              "2.19",
              "2.22.3",
              facts ->
                  facts.saw("gpu-out-of-memory")
                      && !"0".equals(facts.variables().get(Variables.CUMEM)),
              false,
              "takes extra GPU memory under CUDA graphs unless NCCL_CUMEM_ENABLE=0"),
          new Bug(
              "2.20.3",
              "2.20.5",
              facts -> facts.saw("local-socket"),
              true,
              "fails to connect its Unix sockets after a communicator is split"),
          new Bug(
              "2.0",
              "2.22.3",
              facts -> facts.saw("timeout") && facts.job().multiNode(),
              false,
              "can hang where the nodes have different types of CPU"),
          new Bug(
              "2.24",
              "2.26.5",
              facts ->
                  (facts.saw("segmentation-fault") || facts.saw("nccl-error"))
                      && !"0".equals(facts.variables().get("NCCL_CUMEM_HOST_ENABLE")),
              false,
              "crashes at its start in a container without NUMA support, unless"
                  + " NCCL_CUMEM_HOST_ENABLE=0"),
          new Bug(
              "2.0",
              "2.25.1",
              facts -> facts.failed() && facts.hasModel("\\bG?B[23]00\\b"),
              true,
              "is older than NCCL's support for Blackwell GPUs"),
          new Bug(
              "2.0",
              "2.26.5",
              facts ->
                  facts.failed()
                      && facts.job().multiGpu()
                      && facts.hasModel("RTX 50\\d0\\b(?<!5000)|RTX PRO \\d{4}")
                      && !facts.saw("gpu-out-of-memory"),
              true,
              "fails on several RTX 50 or RTX PRO Blackwell cards, often with an illegal memory"
                  + " access"),
          new Bug(
              "2.26.2",
              "2.26.5",
              facts ->
                  facts.saw("nccl-error")
                      && facts
                          .scan()
                          .environment
                          .version("driver")
                          .filter(driver -> driver.isBefore("550"))
                          .isPresent(),
              true,
              "fails at its start with 'invalid argument' on drivers for CUDA 12.2"),
          new Bug(
              "2.27.3",
              "2.27.7",
              facts -> facts.saw("unsupported-gpu"),
              false,
              "can fail at its start on GPUs older than Blackwell, as it loads FP8 kernels that"
                  + " they lack"),
          new Bug(
              "2.28.3",
              "2.28.7",
              facts -> facts.saw("segmentation-fault"),
              false,
              "can crash on a driver that is older than its CUDA, and when a network plugin fails"),
          new Bug(
              "2.28.3",
              "2.28.7",
              facts -> facts.saw("wrong-values"),
              false,
              "can corrupt small messages in its kernels for symmetric memory"),
          new Bug(
              "2.28.7",
              "2.29.2",
              facts -> facts.saw("segmentation-fault"),
              false,
              "can crash while it starts GPU-initiated networking"),
          new Bug(
              "2.28.3",
              "2.28.9",
              facts -> facts.saw("timeout") && facts.job().multiNode(),
              false,
              "can hang in large jobs"),
          new Bug(
              "2.29.2",
              "2.29.3",
              facts -> facts.saw("timeout") && facts.scan().platform.arm,
              true,
              "can hang on Arm CPUs"));

  private ReleaseChecks() {}

  static List<Diagnosis> of(
      LogScan scan, JobContext job, Map<String, String> variables, boolean failed) {
    var facts = new Facts(scan, job, variables, failed);
    var found = new ArrayList<Diagnosis>();
    scan.environment
        .version("NCCL")
        .ifPresent(
            version ->
                NCCL_BUGS.stream()
                    .filter(
                        bug ->
                            !version.isBefore(bug.from())
                                && version.isBefore(bug.fixedIn())
                                && bug.applies().test(facts))
                    .forEach(
                        bug ->
                            found.add(
                                Diagnosis.problemIf(
                                    bug.likely(),
                                    "nccl-release-bug",
                                    "NCCL " + version + " " + bug.effect(),
                                    "Upgrade NCCL to " + bug.fixedIn() + " or later"))));
    if (scan.hang().isPresent()
        && job.multiGpu()
        && scan.model(job).filter(VariableChecks.RDNA4.asPredicate()).isPresent()
        && !variables.containsKey("NCCL_PROTO")) {
      found.add(
          Diagnosis.note(
              "rccl-rdna4-hang",
              "the job hangs, and the RCCL of ROCm 7.2 is known to deadlock on RDNA 4 Radeon cards,"
                  + " in its LL protocol",
              "Set NCCL_PROTO=Simple, or use another release of ROCm"));
    }
    if (scan.nccl.builtForNewerCuda.any() && !scan.nccl.initialised) {
      found.add(
          Diagnosis.problem(
                  "driver-too-old",
                  "NCCL was built for a newer major version of CUDA than the driver supports",
                  "Upgrade the driver, or install NCCL's build for the CUDA version that"
                      + " `nvidia-smi` shows")
              .shownBy(scan.nccl.builtForNewerCuda.evidence(scan.nccl)));
    }
    String allocator = VariableChecks.allocator(variables);
    if (AllocatorConf.isExpandable(allocator)
        && allocator.contains("max_split_size_mb")
        && scan.environment
            .version("PyTorch")
            .filter(version -> version.isBefore("2.5"))
            .isPresent()) {
      found.add(
          Diagnosis.problemIf(
              failed,
              "expandable-segments-split",
              "max_split_size_mb beside expandable_segments:True can trip an assertion in PyTorch"
                  + " builds from before August 2024",
              "Keep only one of the two in the allocator's variable, or upgrade PyTorch"));
    }
    return found;
  }
}
