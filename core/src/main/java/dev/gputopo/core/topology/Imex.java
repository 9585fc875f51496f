package dev.gputopo.core.topology;

/** Whether a node can share GPU memory across a multi-node NVLink clique. */
public enum Imex implements LowerCaseNamed {
  UNSUPPORTED,
  SUPPORTED,
  VERIFIED,
  BROKEN
}
