package dev.gputopo.core.diagnosis;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.tuning.Variables;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Judges the variables that choose the network between nodes. */
final class NetworkVariableChecks {
  private final Map<String, String> variables;
  private final JobContext job;
  private final List<Diagnosis> found = new ArrayList<>();

  private NetworkVariableChecks(Map<String, String> variables, JobContext job) {
    this.variables = variables;
    this.job = job;
  }

  static List<Diagnosis> of(Map<String, String> variables, JobContext job) {
    var checks = new NetworkVariableChecks(variables, job);
    if (job.multiNode()) {
      Stream.of("NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME").forEach(checks::socketInterface);
    }
    job.node().ifPresent(checks::rdma);
    return checks.found;
  }

  /** The RDMA devices that NCCL could use. A matrix names devices without their ports' state. */
  static List<String> usableDevices(NodeTopology node) {
    return node.nics().stream()
        .filter(nic -> nic.ports().isEmpty() || !nic.activePorts().isEmpty())
        .map(Nic::name)
        .toList();
  }

  private void socketInterface(String name) {
    String value = variables.getOrDefault(name, "");
    if (!value.isEmpty()
        && Stream.of(value.replaceFirst("^=", "").split(","))
            .allMatch(prefix -> prefix.matches("lo|" + VariableChecks.LOCAL_INTERFACES))) {
      found.add(
          Diagnosis.problem(
              "local-interface",
              "%s=%s names an interface that other nodes cannot reach, and the job spans nodes"
                  .formatted(name, Excerpt.line(value)),
              "Name the interface that has the pod's or the node's address, such as eth0"));
    }
  }

  private void rdma(NodeTopology node) {
    List<String> usable = usableDevices(node);
    String off =
        "1".equals(variables.get("NCCL_IB_DISABLE"))
            ? "NCCL_IB_DISABLE=1"
            : "socket".equalsIgnoreCase(variables.get("NCCL_NET")) ? "NCCL_NET=Socket" : "";
    String selection = variables.getOrDefault(Variables.IB_HCA, "");
    if (!off.isEmpty() && !usable.isEmpty()) {
      found.add(
          Diagnosis.problemIf(
              job.multiNode(),
              "rdma-disabled",
              "%s keeps NCCL off the node's RDMA devices (%s), so traffic to other nodes goes over TCP"
                  .formatted(off, Excerpt.few(usable)),
              job.multiNode() ? "Remove the variable" : "Remove it if the job spans nodes"));
    } else if (off.isEmpty() && !selection.isEmpty() && ValueChecks.isLiteral(selection)) {
      hcaList(selection, node, usable);
    }
  }

  /** NCCL takes names as prefixes, unless the list starts with "=". A leading "^" excludes them. */
  private void hcaList(String selection, NodeTopology node, List<String> usable) {
    if (usable.stream().anyMatch(name -> name.matches("NIC\\d+"))) {
      // The matrix was pasted without the legend that has the real names.
      return;
    }
    boolean excludes = selection.startsWith("^");
    boolean exact = selection.startsWith("=", excludes ? 1 : 0);
    List<String> names =
        Stream.of(selection.replaceFirst("^\\^?=?", "").split(","))
            .map(item -> item.replaceFirst(":.*", ""))
            .filter(name -> !name.isEmpty())
            .toList();
    List<String> missing =
        names.stream()
            .filter(name -> usable.stream().noneMatch(device -> selects(name, device, exact)))
            .toList();
    boolean selectsNone =
        usable.stream()
            .noneMatch(
                device ->
                    excludes != names.stream().anyMatch(name -> selects(name, device, exact)));
    if (excludes ? selectsNone && !usable.isEmpty() : !missing.isEmpty()) {
      found.add(
          Diagnosis.problemIf(
              job.multiNode() || (selectsNone && !node.nics().isEmpty()),
              "no-such-hca",
              selectsNone
                  ? "NCCL_IB_HCA=%s selects no active RDMA device of the node, so traffic to other nodes goes over TCP"
                      .formatted(Excerpt.of(selection))
                  : "NCCL_IB_HCA names %s, which the node does not have, or whose port is down"
                      .formatted(Excerpt.line(Excerpt.few(missing))),
              usable.isEmpty()
                  ? "Run the job on nodes with RDMA, or remove the variable"
                  : "Name the node's devices (%s), or remove the variable"
                      .formatted(Excerpt.few(usable))));
    }
  }

  private static boolean selects(String name, String device, boolean exact) {
    return exact ? device.equals(name) : device.startsWith(name);
  }
}
