package dev.gputopo.diagnosis.check.network;

import dev.gputopo.core.probe.NcclLog;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Vendor;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.Environment;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.read.log.LineKind;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.stream.Stream;

/** Judges the variables that choose the network between nodes. */
public final class NetworkVariableChecks {
  private NetworkVariableChecks() {}

  public static void run(JobFacts facts, Environment set, boolean spansNodes, Hits hits) {
    // Ranks that have connected prove that their interface works, as between containers of a host.
    for (String name :
        spansNodes && !facts.logs().has(LineKind.INIT_COMPLETE)
            ? List.of("NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME")
            : List.<String>of()) {
      hits.addIf(
          Stream.of(set.get(name).replaceFirst("^=", "").split(",", -1))
              .allMatch(prefix -> prefix.matches("lo|" + NcclLog.LOCAL_INTERFACES)),
          "local-interface",
          name + "=" + Excerpt.line(set.get(name)));
    }
    set.node()
        .ifPresent(
            node -> {
              List<String> usable = usableDevices(node);
              String selection = set.get(Variables.IB_HCA);
              // AMD's tools and a list of models show no NICs, so their absence from a report
              // proves nothing.
              boolean showsNics =
                  set.container().isPresent()
                      || !node.nics().isEmpty()
                      || (node.links() != null && node.vendor() != Vendor.AMD);
              if (set.rdmaOff().isPresent()) {
                hits.addIf(
                    !usable.isEmpty(), "rdma-disabled", set.rdmaOff().get(), Excerpt.few(usable));
              } else if (!selection.isEmpty() && Environment.isLiteral(selection) && showsNics) {
                hcaList(selection, node, spansNodes, hits);
              }
            });
  }

  /** The RDMA devices that NCCL could use. A matrix names devices without their ports' state. */
  static List<String> usableDevices(NodeTopology node) {
    return node.nics().stream()
        .filter(nic -> nic.ports().isEmpty() || !nic.activePorts().isEmpty())
        .map(Nic::name)
        .toList();
  }

  /**
   * Checks NCCL_IB_HCA against the node's devices. NCCL takes the names as prefixes, unless the
   * list starts with "=". A leading "^" excludes them.
   */
  private static void hcaList(String selection, NodeTopology node, boolean spansNodes, Hits hits) {
    List<String> usable = usableDevices(node);
    if (usable.stream().anyMatch(name -> name.matches("NIC\\d+"))) {
      // The matrix was pasted without the legend that has the real names.
      return;
    }
    boolean excludes = selection.startsWith("^");
    BiPredicate<String, String> selects =
        selection.startsWith("=", excludes ? 1 : 0) ? String::equals : String::startsWith;
    List<String> names =
        Stream.of(selection.replaceFirst("^\\^?=?", "").split(",", -1))
            .map(item -> item.replaceFirst(":.*", ""))
            .filter(name -> !name.isEmpty())
            .toList();
    List<String> missing =
        names.stream()
            .filter(name -> usable.stream().noneMatch(device -> selects.test(device, name)))
            .toList();
    boolean selectsNone =
        usable.stream()
            .noneMatch(
                device -> excludes != names.stream().anyMatch(name -> selects.test(device, name)));
    if (excludes ? selectsNone && !usable.isEmpty() : !missing.isEmpty()) {
      hits.add(
              usable.isEmpty()
                  ? "no-such-hca.no-rdma"
                  : selectsNone ? "no-such-hca.none" : "no-such-hca",
              selectsNone ? Excerpt.of(selection) : Excerpt.line(Excerpt.few(missing)),
              Excerpt.few(usable))
          .problemIf(spansNodes || (selectsNone && !node.nics().isEmpty()));
    }
  }
}
