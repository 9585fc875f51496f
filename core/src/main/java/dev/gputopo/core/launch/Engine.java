package dev.gputopo.core.launch;

/** The inference engines that take {@link #FLAG}. */
public enum Engine {
  VLLM,
  SGLANG;

  public static final String FLAG = "--disable-custom-all-reduce";
}
