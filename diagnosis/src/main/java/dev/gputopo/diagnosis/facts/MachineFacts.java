package dev.gputopo.diagnosis.facts;

import dev.gputopo.core.hardware.RecentFaults;
import dev.gputopo.core.topology.NodeTopology;

/**
 * A machine to check for faults.
 *
 * @param name the name of its Node, or empty
 * @param jobGpus the size of the job in question, or 0 where there is none
 * @param hasImexChannel whether the pod in question brings a channel
 */
public record MachineFacts(
    String name, NodeTopology topology, int jobGpus, boolean hasImexChannel, RecentFaults faults) {
  public MachineFacts(String name, NodeTopology topology, int jobGpus, boolean hasImexChannel) {
    this(name, topology, jobGpus, hasImexChannel, RecentFaults.NONE);
  }
}
