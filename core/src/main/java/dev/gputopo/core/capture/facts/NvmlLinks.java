package dev.gputopo.core.capture.facts;

import dev.gputopo.core.capture.builder.GpuBuilder;
import dev.gputopo.core.capture.builder.TopologyBuilder;
import dev.gputopo.core.topology.BusId;
import dev.gputopo.core.topology.Nvlinks;
import dev.gputopo.core.topology.PairTable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Turns the far ends of each GPU's NVLinks into link counts between GPUs. */
final class NvmlLinks {
  private static final int INACTIVE = 0;
  private static final int ASLEEP = 2;
  private static final int REMOTE_GPU = 0;
  private static final int REMOTE_IBM_NPU = 1;
  private static final int REMOTE_SWITCH = 2;
  private static final int IBM = 0x1014;
  private static final int MAX_SPEED = 9_999_999;

  /** How many of one GPU's active links end at a switch, and at each bus ID. */
  private record Ends(int atSwitch, Map<String, Integer> atAddress) {
    int at(GpuBuilder gpu) {
      return gpu.busId == null ? 0 : atAddress.getOrDefault(gpu.busId, 0);
    }
  }

  private NvmlLinks() {}

  static void read(Facts gpus, TopologyBuilder machine) {
    List<String> busIds =
        machine.gpus.stream().flatMap(gpu -> Stream.ofNullable(gpu.busId)).toList();
    var ends = new ArrayList<Ends>();
    int answered = 0;
    for (GpuBuilder gpu : machine.gpus) {
      Facts facts = gpus.at(gpu.index);
      boolean answers = !gpu.lost && !facts.is(NvmlFacts.LINKS_UNKNOWN, 1);
      gpu.linksIncomplete =
          !gpu.lost
              && (!answers
                  || hasUnknownState(facts)
                  || NvmlFacts.hasFailed(facts, "NvLinkRemote", "PciInfo", "MigMode"));
      List<Facts> active = answers ? activeLinks(facts, gpu) : List.of();
      ends.add(ends(facts, active, busIds));
      answered += answers ? 1 : 0;
    }
    machine.nvswitch = ends.stream().anyMatch(gpu -> gpu.atSwitch() > 0);
    PairTable<Integer> counts =
        PairTable.of(
            ends.size(),
            pair -> {
              Ends low = ends.get(pair.low());
              Ends high = ends.get(pair.high());
              return Math.min(
                      low.at(machine.gpus.get(pair.high())), high.at(machine.gpus.get(pair.low())))
                  + Math.min(low.atSwitch(), high.atSwitch());
            });
    if (ends.size() == 1) {
      return;
    }
    if (answered < 2) {
      machine.warnings.add("NVLink is unknown: NVML gave the links of fewer than two GPUs");
    } else if (counts
        .pairs()
        .anyMatch(pair -> counts.get(pair) == 0 && mayBeLinked(machine, pair))) {
      machine.warnings.add("NVLink is unknown: a failed NVML call may hide the links of a pair");
    } else {
      machine.links = counts;
    }
  }

  private static boolean hasUnknownState(Facts gpu) {
    return gpu.at("link").branches().values().stream()
        .anyMatch(link -> link.is(NvmlFacts.LINKS_UNKNOWN, 1));
  }

  /** Whether a pair with no counted link could have one that a failed call hides. */
  private static boolean mayBeLinked(TopologyBuilder machine, PairTable.Pair pair) {
    List<GpuBuilder> both = List.of(machine.gpus.get(pair.low()), machine.gpus.get(pair.high()));
    return both.stream().noneMatch(gpu -> gpu.lost)
        && both.stream().anyMatch(gpu -> gpu.linksIncomplete);
  }

  /**
   * Returns the GPU's active links, and sets their count and speed on {@code gpu}. A sleeping link
   * counts as active, because it wakes on use.
   */
  private static List<Facts> activeLinks(Facts facts, GpuBuilder gpu) {
    long present = facts.number("linkCount").orElse((long) Nvlinks.MAX_PER_GPU);
    var active = new ArrayList<Facts>();
    int inactive = 0;
    for (int number = 0; number < Nvlinks.MAX_PER_GPU; number++) {
      Facts link = facts.at("link").at(number);
      if (link.within("state", INACTIVE + 1, ASLEEP).isPresent()) {
        active.add(link);
      } else if (link.is("state", INACTIVE) && number < present) {
        inactive++;
      }
    }
    // MIG hides a GPU's links, and a count that a failed call has cut short would be wrong.
    boolean mayHaveMig = gpu.mig || NvmlFacts.hasFailed(facts, "MigMode");
    if ((!mayHaveMig || !active.isEmpty()) && !hasUnknownState(facts)) {
      int common = facts.within("linkSpeed", 1, MAX_SPEED).orElse(GpuBuilder.UNKNOWN_SPEED);
      gpu.setNvlinks(
          active.stream()
              .map(
                  link ->
                      link.is("state", ASLEEP)
                          ? common
                          : link.within("speed", 1, MAX_SPEED).orElse(common))
              .toList(),
          inactive);
    }
    return active;
  }

  private static Ends ends(Facts gpu, List<Facts> active, List<String> busIds) {
    int atSwitch = 0;
    var atAddress = new HashMap<String, Integer>();
    for (Facts link : active) {
      Optional<String> address = link.text("remote").flatMap(BusId::normalise);
      if (address.filter(busIds::contains).isPresent()) {
        atAddress.merge(address.orElseThrow(), 1, Integer::sum);
      } else if (endsAtSwitch(gpu, link, address)) {
        atSwitch++;
      }
    }
    return new Ends(atSwitch, atAddress);
  }

  /**
   * Whether the link ends at a switch. If not, it ends at a POWER CPU, or at a GPU that this
   * container or VM was not given.
   */
  private static boolean endsAtSwitch(Facts gpu, Facts link, Optional<String> address) {
    if (link.is("remoteType", REMOTE_SWITCH) || link.is("remoteType", REMOTE_IBM_NPU)) {
      return link.is("remoteType", REMOTE_SWITCH);
    }
    // A VM reports a blank or placeholder address for its host's switches. NCCL also takes such an
    // address for a switch.
    if (link.text("remote").isPresent()
        && address.filter(found -> !found.equals(BusId.of(0, 0, 0, 0))).isEmpty()) {
      return true;
    }
    if (link.is("remoteType", REMOTE_GPU)) {
      return false;
    }
    // Drivers before R470 do not report the remote's type. A GPU links only to GPUs of its own
    // model, so any other device that is not IBM's is a switch.
    Optional<Long> device = link.number("remoteDeviceId");
    return gpu.number("switchLinks")
        .map(count -> count > 0)
        .orElseGet(
            () ->
                !NvmlFacts.hasFailed(gpu, "NvLinkRemote", "PciInfo")
                    && (device.isEmpty()
                        || (!device.equals(gpu.number("deviceId"))
                            && (device.get() & 0xffff) != IBM)));
  }
}
