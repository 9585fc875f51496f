package dev.gputopo.cli.view.text;

import dev.gputopo.core.topology.Coverage;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.LinkSummary;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pState;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.core.tuning.P2pTrust;
import java.util.List;

/** What a machine means for a job of a given size, under the default policy. */
public final class JobSizeText {
  public static final List<Integer> SIZES = List.of(2, 4, 8);

  private JobSizeText() {}

  public static String of(NodeTopology node, int gpus) {
    String link = LinkSummary.linkName(node);
    if (gpus > node.gpus().size()) {
      return node.inReadyClique()
          ? "spans nodes, and stays on NVLink within the clique if it has an IMEX channel"
          : "needs more than one machine";
    }
    NodeShape shape = NodeShape.ofAnyVendor(node);
    if (shape.unusable() != null) {
      return "runs on NCCL's defaults, as " + shape.unusable();
    }
    LinkGraph graph = shape.graph();
    if (graph.coverage() == Coverage.FULL || shape.readyClique()) {
      return "runs on " + link + ", whichever GPUs it gets";
    }
    String slower = shape.p2p() == P2pState.VERIFIED ? "PCIe P2P" : "host memory";
    if (graph.coverage() == Coverage.PARTIAL) {
      return gpus <= graph.meshSize()
          ? "runs on %s if it gets GPUs of one mesh".formatted(link)
          : "fits no mesh, so some of its traffic goes through "
              + (graph.everyIslandIsAMesh() ? slower : "a third GPU");
    }
    return "goes through "
        + slower
        + (shape.losesUnverifiedP2p(P2pTrust.VERIFIED)
            ? ", until `gputopo probe p2p` has verified P2P"
            : "");
  }
}
