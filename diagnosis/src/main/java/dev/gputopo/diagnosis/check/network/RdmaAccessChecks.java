package dev.gputopo.diagnosis.check.network;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.Nic;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Vendor;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.ContainerFacts;
import dev.gputopo.diagnosis.facts.Environment;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.operator.model.ContainerModel;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Compares how RDMA and EFA devices reach a container with what its node has and its command needs.
 */
public final class RdmaAccessChecks implements Check {
  private static final String EFA = "vpc.amazonaws.com/efa";
  private static final Pattern EFA_DEVICE = Pattern.compile("efa.*|rdmap.*");

  /**
   * Matches the resources that are surely not NICs. Any other may be one, as each cluster chooses
   * its own resource names.
   */
  private static final Pattern NO_NIC =
      Pattern.compile(".*gpu.*|.*mig-.*|.*imex.*|gputopo\\.dev/.*|.*/(?:fuse|kvm|tun)");

  private static final Pattern SURELY_RDMA =
      Pattern.compile("(?i).*(?:rdma|roce|hca|mlnx|mlx|infiniband|hostdev|[/_-]ib\\b).*");

  /** These transfer the KV cache between pods, over RDMA where they can. */
  private static final Pattern KV_TRANSFER = Pattern.compile("(?i)NIXL|Mooncake");

  /** GKE attaches its RDMA and GPUDirect-TCPX interfaces by these. */
  private static final List<String> GKE_ANNOTATIONS =
      List.of(
          "networking.gke.io/interfaces",
          "devices.gke.io/container.tcpxo-daemon",
          "devices.gke.io/container.tcpx-daemon");

  @Override
  public void run(JobFacts facts, Hits all) {
    boolean spansNodes = facts.spansNodes();
    for (RankFacts rank : facts.ranks()) {
      for (ContainerFacts container : rank.containers()) {
        // On GKE, the annotations bring the devices, and its nodes raise the limit on locked
        // memory.
        if (GKE_ANNOTATIONS.stream().noneMatch(rank.pod()::hasAnnotation)) {
          run(rank, container, spansNodes, all.about(facts.subject(rank, container)));
        }
      }
    }
  }

  private static void run(RankFacts rank, ContainerFacts container, boolean spansNodes, Hits hits) {
    List<ContainerModel.DeviceRequest> devices =
        container
            .model()
            .allDevices()
            .filter(request -> !NO_NIC.matcher(request.name()).matches())
            .toList();
    boolean hasClaims = !container.json().json().at("/resources/claims").isEmpty();
    boolean hasNetwork =
        !rank.secondaryNetworks().isBlank()
            || rank.pod().hasAnnotation("v1.multus-cni.io/default-network");
    boolean mayHaveDevices =
        !devices.isEmpty()
            || hasClaims
            || hasNetwork
            || container.isPrivileged()
            || Stream.of("NVIDIA_MOFED", "MELLANOX_VISIBLE_DEVICES")
                .anyMatch(name -> container.variable(name).isPresent());
    List<String> usable =
        rank.topology().map(NetworkVariableChecks::usableDevices).orElse(List.of());
    Optional<String> transfer =
        KV_TRANSFER
            .matcher(container.json().spec().commandLine())
            .results()
            .map(MatchResult::group)
            .findFirst();
    Optional<String> resource =
        devices.stream()
            .map(ContainerModel.DeviceRequest::name)
            .filter(SURELY_RDMA.asMatchPredicate())
            .findFirst();
    var set =
        new Environment("", container.variables(), Optional.of(container), rank.topology(), true);
    if (efa(rank, container, spansNodes || transfer.isPresent(), mayHaveDevices, hits)
        || set.rdmaOff().isPresent()) {
      return;
    }

    if (!mayHaveDevices && rank.volumeAt(container, "/dev/infiniband").has("hostPath")) {
      hits.add("rdma-not-permitted");
    } else if (!mayHaveDevices && spansNodes && set.get("NCCL_NET").equalsIgnoreCase("IB")) {
      hits.add("rdma-not-requested.required");
    } else {
      hits.addIf(
          !mayHaveDevices
              && !usable.isEmpty()
              && (spansNodes || transfer.isPresent())
              && !(rank.topology().filter(NodeTopology::inReadyClique).isPresent()
                  && container.mayHaveImexChannel()),
          "rdma-not-requested",
          Excerpt.few(usable));
    }

    resource.ifPresent(
        name ->
            rank.topology()
                .ifPresent(
                    node -> {
                      // A running pod has got its devices, and AMD's tools show no NICs.
                      hits.addIf(
                          node.nics().isEmpty()
                              && node.links() != null
                              && node.vendor() != Vendor.AMD
                              && rank.node().isEmpty(),
                          "rdma-not-on-node",
                          name);
                      List<Nic.Port> ports =
                          node.nics().stream().flatMap(nic -> nic.activePorts().stream()).toList();
                      hits.addIf(
                          spansNodes
                              && !ports.isEmpty()
                              && ports.stream()
                                  .allMatch(port -> port.linkLayer() == Nic.LinkLayer.ROCE)
                              && !hasNetwork
                              && !hasClaims
                              && !rank.usesHostNetwork(),
                          "rdma-without-network");
                    }));

    transfer
        .filter(_ -> !usable.isEmpty() || rank.topology().isEmpty())
        .map(name -> name.equalsIgnoreCase("NIXL") ? "NIXL" : "Mooncake")
        .or(() -> resource.filter(_ -> spansNodes).map(_ -> "NCCL"))
        .filter(_ -> !mayLockMemory(container))
        .ifPresent(user -> hits.add("locked-memory", user));
  }

  /**
   * Checks the container's EFA requests, and returns whether the job is meant for EFA. Such a job
   * needs no check of locked memory, as AWS's node images raise that limit.
   */
  private static boolean efa(
      RankFacts rank,
      ContainerFacts container,
      boolean needsNetwork,
      boolean mayHaveDevices,
      Hits hits) {
    int requested =
        container.model().devices().stream()
            .filter(request -> request.name().equals(EFA))
            .mapToInt(ContainerModel.DeviceRequest::least)
            .sum();
    long onNode =
        rank.topology().stream()
            .flatMap(node -> node.nics().stream())
            .filter(nic -> EFA_DEVICE.matcher(nic.name()).matches())
            .count();
    Optional<String> setting =
        container
            .variable("FI_PROVIDER")
            .filter("efa"::equalsIgnoreCase)
            .map(_ -> "FI_PROVIDER=efa")
            .or(
                () ->
                    container
                        .variable("FI_EFA_USE_DEVICE_RDMA")
                        .filter("1"::equals)
                        .map(_ -> "FI_EFA_USE_DEVICE_RDMA=1"));
    if (needsNetwork && !mayHaveDevices && setting.isPresent()) {
      hits.add("efa-not-requested", setting.get());
    } else {
      boolean hasWholeNode =
          rank.topology().filter(node -> node.gpus().size() == container.gpus()).isPresent();
      hits.addIf(
          needsNetwork && requested < onNode && (requested > 0 ? hasWholeNode : !mayHaveDevices),
          "efa-not-requested.node",
          requested,
          onNode);
    }
    return requested > 0 || onNode > 0 || setting.isPresent();
  }

  private static boolean mayLockMemory(ContainerFacts container) {
    return container.isPrivileged()
        || container
            .json()
            .json()
            .at("/securityContext/capabilities/add")
            .valueStream()
            .anyMatch(name -> name.asText().matches("(?:CAP_)?(?:IPC_LOCK|SYS_RESOURCE)|ALL"));
  }
}
