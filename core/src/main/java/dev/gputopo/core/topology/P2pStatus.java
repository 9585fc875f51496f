package dev.gputopo.core.topology;

/** What is known about peer-to-peer access between two GPUs. */
public enum P2pStatus {
  /** The driver advertises it; no data has been moved. */
  OK,
  /** The driver does not offer it. */
  NO,
  /** A probe moved data. */
  PASS,
  /** The driver advertises it, and a probe hung or read wrong data. */
  FAIL,
  UNKNOWN
}
