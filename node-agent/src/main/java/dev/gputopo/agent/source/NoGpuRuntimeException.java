package dev.gputopo.agent.source;

/** This machine's GPUs cannot be read. */
public final class NoGpuRuntimeException extends RuntimeException {
  /** The kinds of failure, from the most harmless to the worst. */
  public enum Kind {
    NO_GPU,
    DRIVER_NOT_INSTALLED,
    DRIVER_NOT_LOADED,
    FAILED
  }

  private final Kind kind;
  private final boolean programIsMissing;

  public NoGpuRuntimeException(Kind kind, String message) {
    this(kind, message, false);
  }

  private NoGpuRuntimeException(Kind kind, String message, boolean programIsMissing) {
    super(message);
    this.kind = kind;
    this.programIsMissing = programIsMissing;
  }

  /** The library or program is missing, as opposed to reporting that there is no GPU. */
  public static NoGpuRuntimeException missing(String message) {
    return new NoGpuRuntimeException(Kind.NO_GPU, message, true);
  }

  public boolean programIsMissing() {
    return programIsMissing;
  }

  public Kind kind() {
    return kind;
  }

  /**
   * Returns true if a GPU may exist but does not answer, and false if no program here could use a
   * GPU.
   */
  public boolean gpuMayExist() {
    return kind == Kind.DRIVER_NOT_LOADED || kind == Kind.FAILED;
  }

  public String reason() {
    return String.valueOf(getMessage());
  }
}
