package dev.gputopo.cli.cluster;

/** A cluster cannot be found, started or used. The message says what to do. */
public final class ClusterException extends RuntimeException {
  public ClusterException(String message) {
    super(message);
  }

  public ClusterException(String message, Throwable cause) {
    super(message, cause);
  }
}
