package dev.gputopo.core.topology;

/** How many of a node's GPU pairs are joined by NVLink or XGMI. */
public enum Coverage implements LowerCaseNamed {
  NONE,
  PARTIAL,
  FULL
}
