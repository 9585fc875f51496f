package dev.gputopo.core.tuning.rule;

import dev.gputopo.core.topology.Coverage;
import dev.gputopo.core.topology.P2pState;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.core.tuning.Tuning;

/**
 * A node as one container sees it.
 *
 * @param hcas the value of {@code NCCL_IB_HCA} for its compute ports
 * @param whyNoHcas why {@code hcas} is empty, if it is
 * @param pool the name of the policy's node pool that it is in, or empty
 */
public record TargetNode(
    NodeShape shape, Tuning tuning, String hcas, String whyNoHcas, String pool) {
  public TargetNode(NodeShape shape, Tuning tuning) {
    this(shape, tuning, "", "", "");
  }

  /** Whether the settings turn off P2P that the driver offers, or may offer. */
  public boolean withholdsP2p() {
    return tuning.p2pDisabled()
        ? shape.p2p() != P2pState.NONE || shape.graph().coverage() != Coverage.NONE
        : tuning.excludesPcieP2p() && shape.p2pOffered();
  }
}
