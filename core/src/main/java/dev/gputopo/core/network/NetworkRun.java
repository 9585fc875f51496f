package dev.gputopo.core.network;

import java.util.List;

/**
 * One all-reduce over all the GPUs of some nodes.
 *
 * @param nodes the ranks of the nodes; there are two, except in the last run
 * @param failure why it gave no rate, or empty
 * @param transport the transport between the nodes, as NCCL's log names it; empty if it is not
 *     known
 * @param gbytes the bus bandwidth in GB/s
 */
public record NetworkRun(
    int round,
    List<Integer> nodes,
    boolean withoutMnnvl,
    long bytes,
    String failure,
    String transport,
    double gbytes) {

  public NetworkRun {
    nodes = nodes.stream().sorted().toList();
  }

  public boolean failed() {
    return !failure.isEmpty();
  }

  public boolean usedSockets() {
    return transport.contains("NET/Socket") && !transport.contains("MNNVL");
  }

  public int partnerOf(int node) {
    return nodes.getFirst() == node ? nodes.getLast() : nodes.getFirst();
  }
}
