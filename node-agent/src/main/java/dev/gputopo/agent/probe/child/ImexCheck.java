package dev.gputopo.agent.probe.child;

import dev.gputopo.agent.ffi.Struct;
import dev.gputopo.core.capture.facts.ImexFacts;
import dev.gputopo.core.probe.Verdict;
import java.lang.foreign.MemorySegment;

/** Checks IMEX with the three calls that NCCL makes before it uses multi-node NVLink. */
record ImexCheck(Cuda cuda) {
  private static final int FABRIC_HANDLES_ATTRIBUTE = 128;
  private static final int INVALID_VALUE = 1;
  private static final int FABRIC = 8;
  private static final int PINNED = 1;
  private static final int ON_A_DEVICE = 1;
  private static final int PROPERTIES_SIZE = 32;
  private static final int FABRIC_HANDLE_SIZE = 64;

  void run(String busId, boolean hasChannel) {
    ProbeMessage.PREPARING.send("asking for fabric-handle support");
    int device = cuda.find(busId);
    if (!hasFabricHandles(device)) {
      ProbeMessage.result(Verdict.UNSUPPORTED, "the GPU or its driver has no fabric handles");
      return;
    }
    if (!hasChannel) {
      ProbeMessage.result(
          Verdict.NOT_TESTED, "there is no channel in /dev/" + ImexFacts.CHANNEL_DEVICE + " here");
      return;
    }
    cuda.use(device);
    MemorySegment properties =
        Struct.ofSize(PROPERTIES_SIZE)
            .with(0, PINNED)
            .with(4, FABRIC)
            .with(8, ON_A_DEVICE)
            .with(12, device)
            .memory();
    MemorySegment shareable = Struct.ofSize(FABRIC_HANDLE_SIZE).memory();
    ProbeMessage.TESTING.send("allocating fabric memory");
    long smallest = cuda.callForValue("cuMemGetAllocationGranularity", properties, 0).i64(0);
    long memory = cuda.callForValue("cuMemCreate", smallest, properties, 0L).i64(0);
    ProbeMessage.TESTING.send("exporting a fabric handle");
    cuda.call("cuMemExportToShareableHandle", shareable, memory, FABRIC, 0L);
    ProbeMessage.TESTING.send("importing a fabric handle");
    long imported = cuda.callForValue("cuMemImportFromShareableHandle", shareable, FABRIC).i64(0);
    ProbeMessage.PREPARING.send("releasing fabric memory");
    cuda.call("cuMemRelease", imported);
    cuda.call("cuMemRelease", memory);
    ProbeMessage.result(Verdict.VERIFIED, "");
  }

  private boolean hasFabricHandles(int device) {
    try {
      return cuda.callForValue("cuDeviceGetAttribute", FABRIC_HANDLES_ATTRIBUTE, device).i32(0)
          == 1;
    } catch (CallFailedException e) {
      // A driver from before CUDA 12.3 does not know the attribute.
      if (e.code == INVALID_VALUE) {
        return false;
      }
      throw e;
    }
  }
}
