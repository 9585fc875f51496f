package dev.gputopo.core.tuning;

import static java.util.Objects.requireNonNull;

import dev.gputopo.core.topology.AllReduce;
import dev.gputopo.core.topology.Coverage;
import dev.gputopo.core.topology.LinkGraph;
import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.topology.P2pState;
import dev.gputopo.core.topology.PciePath;
import dev.gputopo.core.topology.Vendor;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The tuning table of docs/reference/tuning.md. The first matching row wins, and a measured
 * all-reduce then corrects it.
 *
 * @param level the policy's own level for {@code pcie-p2p}
 * @param trustHint the advice, shown in the reason, on how the user can allow unverified P2P
 */
public record TuningRules(P2pTrust trust, @Nullable P2pLevel level, String trustHint) {
  private static final String GEFORCE =
      "custom all-reduce stays off, as it has given wrong results over the P2P of GeForce cards";

  private static final String NVLS_STAYS =
      "NVLS stays on, so NCCL can still all-reduce through the NVSwitch (NCCL_NVLS_ENABLE=0 stops"
          + " that)";

  /** The settings for a container with {@code gpus} whole GPUs. */
  public Tuning decide(NodeShape node, int gpus, ModeChoice choice) {
    return decide(node, GpuDemand.of(gpus), choice);
  }

  public Tuning decide(NodeShape anyNode, GpuDemand demand, ModeChoice choice) {
    NodeShape node = anyNode.seenBy(demand.vendors());
    String forced = "mode " + choice.mode() + " is set by " + choice.source();
    Tuning tuning =
        switch (choice.mode()) {
          case FORCE_ON -> nvlink(forced);
          case FORCE_OFF ->
              node.has(NodeShape.Trait.NVSWITCH) && node.vendor() == Vendor.NVIDIA
                  ? noP2p(forced).withNote(NVLS_STAYS)
                  : noP2p(forced);
          case PCIE_P2P -> pcieP2p("PHB", true, forced);
          case AUTO -> detected(node, demand);
        };
    // A forced mode also holds on a node of which nothing is known.
    return tuning.forVendor(
        demand.vendors().size() == 1 ? demand.vendors().iterator().next() : node.vendor());
  }

  public static Tuning unknown(String why) {
    return new Tuning(
        Profile.UNKNOWN, "", true, why + ", so NCCL's and the engine's defaults apply");
  }

  private Tuning detected(NodeShape node, GpuDemand demand) {
    String unusable = node.unusable();
    if (unusable != null) {
      return unknown(unusable);
    }
    boolean wholeMesh = demand.oneMesh() && node.graph().meshSize() >= demand.gpus();
    Tuning row =
        wholeMesh
            ? nvlink("the container gets a whole NVLink mesh of " + demand.gpus())
            : row(node, demand);
    AllReduce probe = node.allReduce();
    if (probe == null) {
      return row;
    }
    return (wholeMesh ? probe.forMesh() : probe.forGpus(demand.gpus()))
        .map(result -> measured(row, result, probe))
        .orElseGet(() -> row.withNote("the all-reduce probe failed under every setting"));
  }

  private Tuning row(NodeShape node, GpuDemand demand) {
    if (node.graph().coverage() == Coverage.FULL) {
      return nvlink("all " + node.graph().gpuCount() + " GPUs form one NVLink mesh");
    }
    if (node.readyClique()) {
      return nvlink("the node is in a ready multi-node NVLink clique");
    }
    if (node.graph().coverage() == Coverage.PARTIAL) {
      return nvlinkPartial(node, demand);
    }
    if (trusted(node)) {
      boolean verifiedOnOneSocket = node.p2p() == P2pState.VERIFIED && node.oneSocket();
      boolean geForce = node.has(NodeShape.Trait.GEFORCE);
      Tuning row =
          pcieP2p(verifiedOnOneSocket ? "PHB" : "", !geForce, "no NVLink; " + p2pClause(node));
      if (row.p2pLevel().isEmpty()
          && node.allReduce() == null
          && node.farthest().compareTo(PciePath.PXB) > 0) {
        row =
            row.withNote(
                "NCCL's default level keeps P2P within one PCIe switch, so other pairs still use shared memory (set p2pLevel: %s in the policy to change that)"
                    .formatted(
                        node.farthest() == PciePath.PHB || node.farthest() == PciePath.NODE
                            ? "PHB"
                            : "SYS"));
      }
      return geForce ? row.withNote(GEFORCE) : row;
    }
    return noP2p(
        node.graph().gpuCount() == 1 ? "the node has one GPU" : "no NVLink; " + p2pClause(node));
  }

  private Tuning nvlinkPartial(NodeShape node, GpuDemand demand) {
    LinkGraph graph = node.graph();
    String nvlinkOnly = graph.everyIslandIsAMesh() ? "NVL" : "NVB";
    int size = demand.groupSize();
    boolean fits = size <= graph.meshSize();
    boolean unsafePcie = node.p2pOffered() && (!trusted(node) || node.has(NodeShape.Trait.GEFORCE));
    // With all of the node's GPUs, the engine groups them in order. Otherwise the kubelet picks the
    // GPUs later, and may pick a pair whose P2P hangs.
    boolean safe =
        size == 1
            || !unsafePcie
            || (demand.gpus() == graph.gpuCount() && groupsAreMeshes(graph, size));
    return new Tuning(
        Profile.NVLINK_PARTIAL,
        trusted(node) ? "" : nvlinkOnly,
        fits && safe,
        "some GPUs are NVLinked, and %s %d %s the largest mesh of %d; between the others, %s"
            .formatted(
                size == demand.gpus() ? "a request for" : "a tensor-parallel size of",
                size,
                fits ? "fits" : "exceeds",
                graph.meshSize(),
                p2pClause(node)));
  }

  private static boolean groupsAreMeshes(LinkGraph graph, int size) {
    return IntStream.iterate(0, first -> first < graph.gpuCount(), first -> first + size)
        .mapToObj(first -> IntStream.range(first, first + size).boxed().toList())
        .allMatch(group -> graph.meshes().stream().anyMatch(mesh -> mesh.containsAll(group)));
  }

  /**
   * Corrects the table's row with the probe's result. The probe tests NCCL and not an engine's own
   * kernel, so only a failure turns custom all-reduce off, and no result turns it on.
   */
  private Tuning measured(Tuning row, AllReduce.Result result, AllReduce probe) {
    NcclSetting.P2p winner = result.winner().p2p();
    Optional<NcclSetting> measured = Optional.of(result.winner());
    boolean usesPcie = winner.compareTo(NcclSetting.P2p.NVB) > 0 && row.profile() != Profile.NVLINK;
    boolean policyDecides = usesPcie && trust == P2pTrust.NEVER;
    String reason = row.reason() + "; " + result.reason();
    if (policyDecides || (!result.overridesTable() && trust != P2pTrust.REPORTED)) {
      return new Tuning(row.profile(), row.p2pLevel(), row.customAllReduce(), reason, measured);
    }
    NcclSetting.P2p rowP2p = row.p2p();
    boolean onSpeedAlone =
        probe.ruledOut().stream()
            .map(NcclSetting::p2p)
            .noneMatch(failed -> failed.isPartOf(rowP2p));
    boolean narrows =
        winner.compareTo(rowP2p) < 0
            && (winner.compareTo(NcclSetting.P2p.NVB) <= 0 || rowP2p.isLevel());
    if (narrows && onSpeedAlone && !result.winsAtEverySize()) {
      return row.withNote(
          result.reason() + ", but less P2P is not known to be as fast with small messages");
    }
    if (winner == NcclSetting.P2p.OFF) {
      return new Tuning(
          Profile.NO_P2P, "", row.customAllReduce() && onSpeedAlone, reason, measured);
    }
    Profile profile = row.p2pDisabled() ? Profile.PCIE_P2P : row.profile();
    boolean p2pFailed =
        probe.ruledOut().stream()
            .map(NcclSetting::p2p)
            .anyMatch(failed -> failed != winner && failed != NcclSetting.P2p.OFF);
    boolean ownLevel = profile == Profile.PCIE_P2P && level != null;
    if (ownLevel
        && probe.rulesOut(NcclSetting.of(NcclSetting.P2p.valueOf(requireNonNull(level).name())))) {
      reason += "; the policy's p2pLevel failed the all-reduce probe on this node";
    }
    return new Tuning(
        profile,
        ownLevel ? requireNonNull(level).name() : winner.level(Vendor.NVIDIA),
        row.customAllReduce() && !(p2pFailed && profile == Profile.PCIE_P2P),
        reason,
        measured);
  }

  private static Tuning nvlink(String reason) {
    return new Tuning(Profile.NVLINK, "NVL", true, reason);
  }

  private Tuning pcieP2p(String fallbackLevel, boolean customAllReduce, String reason) {
    return new Tuning(
        Profile.PCIE_P2P, level == null ? fallbackLevel : level.name(), customAllReduce, reason);
  }

  private static Tuning noP2p(String reason) {
    return new Tuning(Profile.NO_P2P, "", false, reason);
  }

  private boolean trusted(NodeShape node) {
    P2pState state = node.p2p();
    return state != null && trust.trusts(state);
  }

  private String p2pClause(NodeShape node) {
    if (node.losesUnverifiedP2p(trust)) {
      return "PCIe P2P is advertised but unverified, and such P2P can hang (" + trustHint + ")";
    }
    String refusal = trust == P2pTrust.NEVER ? ", but the policy says pcieP2P: Never" : "";
    return switch (node.p2p()) {
      case null -> "PCIe P2P is not known to work";
      case NONE -> "the driver offers no PCIe P2P";
      case BROKEN -> "P2P failed the probe";
      case VERIFIED -> "PCIe P2P is verified" + refusal;
      case REPORTED, PARTIAL -> "the driver reports PCIe P2P" + refusal;
    };
  }
}
