package dev.gputopo.diagnosis.check.settings;

import static java.util.stream.Collectors.joining;

import dev.gputopo.core.hardware.GpuModel;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.check.Input;
import dev.gputopo.diagnosis.check.network.NetworkVariableChecks;
import dev.gputopo.diagnosis.facts.Environment;
import dev.gputopo.diagnosis.facts.JobFacts;
import java.util.Map;
import java.util.Set;

/** Judges a job's environment variables, whether they come from a pod, a manifest or a report. */
public final class VariableChecks implements Check {
  @Override
  public Set<Input> needs() {
    return Set.of(Input.VARIABLES);
  }

  @Override
  public void run(JobFacts facts, Hits all) {
    boolean spansNodes = facts.spansNodes();
    for (Environment set : facts.environments()) {
      Hits hits = all.about(set.subject());
      boolean inClique = facts.inClique(set.node());
      boolean usesLinks =
          (set.multiGpu()
                  && set.node()
                      .filter(node -> node.paths().pairs().anyMatch(node::linked))
                      .isPresent())
              || ((set.multiGpu() || spansNodes) && inClique);
      // The user cannot remove a variable that gputopo set.
      boolean injected =
          set.container()
              .filter(container -> "1".equals(container.injected().get(Variables.P2P_DISABLE)))
              .isPresent();
      set.p2pOff()
          .filter(_ -> usesLinks)
          .ifPresent(
              setting ->
                  hits.add(
                      injected ? "p2p-disabled.injected" : "p2p-disabled",
                      setting,
                      set.node()
                          .map(node -> node.nvswitch() ? "NVSwitch" : LinkSummary.linkName(node))
                          .orElse("NVLink")));
      hits.addIf(inClique && set.get(Variables.CUMEM).equals("0"), "cumem-disabled");
      set.node().ifPresent(node -> onNode(set, node, hits));
      hits.addIf(
          set.multiGpu() && set.get("NCCL_SHM_DISABLE").equals("1") && set.p2pOff().isPresent(),
          "shm-disabled");
      NetworkVariableChecks.run(facts, set, spansNodes, hits);
      set.variables()
          .forEach(
              (name, value) ->
                  ValueChecks.run(name, value, set.node().map(NodeTopology::vendor), hits));
      hits.addIf(
          set.container().isEmpty() && !set.variables().isEmpty(),
          "variables",
          listed(set.variables()));
    }
  }

  /** Returns text such as "A=1 B=2". */
  public static String listed(Map<String, String> variables) {
    return variables.entrySet().stream()
        .map(entry -> entry.getKey() + "=" + Excerpt.line(entry.getValue()))
        .collect(joining(" "));
  }

  private static void onNode(Environment set, NodeTopology node, Hits hits) {
    boolean hasNoSwitch = node.links() != null && node.gpus().size() > 2 && !node.nvswitch();
    hits.addIf(
        set.get("NCCL_ALGO").matches("(?i)NVLS(?:Tree)?(?:,NVLS(?:Tree)?)?")
            && (hasNoSwitch || set.get(NcclSetting.NVLS_ENABLE).equals("0")),
        "forced-algorithm.nvls",
        Excerpt.line(set.get("NCCL_ALGO")));
    hits.addIf(
        set.get("NCCL_PROTO").equalsIgnoreCase("LL128")
            && node.links() != null
            && node.unlinkedPairs().findAny().isPresent(),
        "forced-algorithm.ll128");
    hits.addIf(set.hasExpandableSegments() && node.wsl2(), "expandable-segments-wsl2");
    hits.addIf(
        set.hasExpandableSegments()
            && LinkSummary.model(node).filter(GpuModel::isRdna4).isPresent(),
        "expandable-segments-rocm");
  }
}
