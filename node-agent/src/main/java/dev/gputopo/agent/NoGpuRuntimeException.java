package dev.gputopo.agent;

/** This machine's GPUs cannot be asked about. */
public final class NoGpuRuntimeException extends RuntimeException {
  private final boolean gpuMayExist;

  NoGpuRuntimeException(String message, boolean gpuMayExist) {
    super(message);
    this.gpuMayExist = gpuMayExist;
  }

  /** False where there is no GPU to be seen, as opposed to one that does not answer. */
  public boolean gpuMayExist() {
    return gpuMayExist;
  }
}
