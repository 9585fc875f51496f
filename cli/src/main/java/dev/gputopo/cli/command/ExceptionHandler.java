package dev.gputopo.cli.command;

import dev.gputopo.agent.probe.GpuBusyException;
import dev.gputopo.agent.source.NoGpuRuntimeException;
import dev.gputopo.cli.cluster.ClusterException;
import dev.gputopo.cli.option.ClusterOptions;
import dev.gputopo.core.BadInputException;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;

/** Turns an exception into a message and an exit code. Only a bug gets a stack trace. */
public final class ExceptionHandler {
  public static final int FAILED = 1;
  public static final int BAD_INPUT = 2;
  static final int GPU_BUSY = 3;
  static final int NO_GPU_RUNTIME = 4;

  private ExceptionHandler() {}

  public static int report(Exception failure, PrintWriter err, ClusterOptions cluster) {
    switch (failure) {
      case BadInputException _,
          NoGpuRuntimeException _,
          ClusterException _,
          UncheckedIOException _ ->
          err.println("gputopo: " + failure.getMessage());
      case KubernetesClientException e -> err.println("gputopo: " + cluster.describe(e));
      case GpuBusyException _ ->
          err.println(
              "gputopo: nothing is measured: " + failure.getMessage() + " (--force overrides)");
      default -> failure.printStackTrace(err);
    }
    return switch (failure) {
      case BadInputException _ -> BAD_INPUT;
      case NoGpuRuntimeException _ -> NO_GPU_RUNTIME;
      case GpuBusyException _ -> GPU_BUSY;
      default -> FAILED;
    };
  }
}
