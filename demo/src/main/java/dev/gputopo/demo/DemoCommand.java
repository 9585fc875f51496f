package dev.gputopo.demo;

import dev.gputopo.cli.Main;
import dev.gputopo.cli.OptionalCommand;
import dev.gputopo.cli.command.ExceptionHandler;
import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.cli.option.Inputs;
import dev.gputopo.core.BadInputException;
import dev.gputopo.demo.controlplane.ClusterPrograms;
import dev.gputopo.demo.controlplane.Sandbox;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "demo",
    description = "Show gputopo at work on a temporary local cluster. Needs no GPU and no root.",
    footer = {"  gputopo demo", "  gputopo demo --keep"})
public final class DemoCommand implements Callable<Integer>, OptionalCommand {
  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  CommandContext main;

  @Option(
      names = "--keep",
      description = "Leave the cluster and the operator running, and print the kubeconfig.")
  boolean keep;

  @Option(
      names = "--empty",
      description =
          "Like --keep, but with only the labelled nodes and the operator: no policy and no pod.")
  boolean empty;

  @Option(
      names = "--stop",
      paramLabel = "DIR",
      description = "Stop and remove a cluster that --keep left running.")
  @Nullable String stop;

  @Override
  public Integer call() throws InterruptedException {
    keep |= empty;
    if (stop != null) {
      if (keep) {
        throw new BadInputException("give --keep or --stop, not both");
      }
      Sandbox.stopKept(Inputs.path(stop));
      main.out.println("The cluster is stopped and removed.");
      return 0;
    }
    ClusterPrograms programs = ClusterPrograms.find(main.environment, main.err::println);
    try (var sandbox = new Sandbox(keep)) {
      try {
        new Demo(sandbox, programs, Main.class.getName(), main.out).run(keep, empty);
      } catch (RuntimeException e) {
        // After Ctrl-C, the step in progress fails, which is not worth reporting.
        if (!sandbox.isInterrupted()) {
          throw e;
        }
        return ExceptionHandler.FAILED;
      }
    }
    if (!keep) {
      main.out.println("\nCleaned up. Add --keep to try the cluster yourself.");
    }
    return 0;
  }
}
