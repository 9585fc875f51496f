package dev.gputopo.agent.source.nvml;

import dev.gputopo.agent.ffi.Struct;

/** An {@code nvmlPciInfo_t}. */
record PciInfo(Struct struct) {
  PciInfo() {
    this(Struct.ofSize(68));
  }

  String busId() {
    String full = struct.string(36, 32);
    return full.isEmpty() ? struct.string(0, 16) : full;
  }

  /** Returns the PCI device ID in the upper 16 bits and the vendor ID in the lower 16. */
  String deviceId() {
    return "0x" + Long.toHexString(struct.u32(28));
  }
}
