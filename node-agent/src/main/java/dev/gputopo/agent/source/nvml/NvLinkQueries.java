package dev.gputopo.agent.source.nvml;

import dev.gputopo.core.capture.facts.Facts;
import dev.gputopo.core.capture.facts.NvmlFacts;
import dev.gputopo.core.topology.Nvlinks;
import java.util.Optional;

/** The NVML queries about each of a GPU's NVLinks. */
final class NvLinkQueries {
  private static final int FIELD_COMMON_SPEED = 90;
  private static final int FIELD_LINK_COUNT = 91;
  private static final int FIELD_LINKS_TO_A_SWITCH = 147;
  private static final int FIELD_SPEED = 164;
  private static final int FIELD_STATE = 165;

  private NvLinkQueries() {}

  static void ask(NvmlDevice gpu) {
    // Every link is queried, as an error on one link says nothing about the later ones.
    for (int number = 0; number < Nvlinks.MAX_PER_GPU; number++) {
      askLink(gpu, number);
    }
    gpu.facts.put("linkCount", gpu.field(FIELD_LINK_COUNT, 0));
    gpu.facts.put("linkSpeed", gpu.field(FIELD_COMMON_SPEED, 0));
    gpu.facts.put("switchLinks", gpu.field(FIELD_LINKS_TO_A_SWITCH, 0));
  }

  private static void askLink(NvmlDevice gpu, int number) {
    Facts link = gpu.facts.branch("link").branch(number);
    int failuresBefore = gpu.failures();
    // From Hopper on, the state field is the reliable source. Drivers before R520 have only the
    // NvLinkState function.
    Optional<Long> state = gpu.field(FIELD_STATE, number);
    if (state.isEmpty()) {
      boolean fieldFailed = gpu.failures() > failuresBefore;
      state = gpu.number("NvLinkState", number);
      // The function reports a sleeping link as inactive, so that answer is not trusted if the
      // field query failed.
      boolean isUnknown = state.isEmpty() ? gpu.lastCallFailed() : fieldFailed && state.get() == 0;
      if (isUnknown) {
        link.put(NvmlFacts.LINKS_UNKNOWN, 1);
        return;
      }
    }
    link.put("state", state);
    if (state.orElse(0L) != 0) {
      link.put("speed", gpu.field(FIELD_SPEED, number));
      link.put("remoteType", gpu.number("NvLinkRemoteDeviceType", number));
      var remote = new PciInfo();
      if (gpu.ask("NvLinkRemotePciInfo_v2", number, remote.struct().memory())) {
        link.put("remote", remote.busId());
        link.put("remoteDeviceId", remote.deviceId());
      }
    }
  }
}
