package dev.gputopo.cli.command;

import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.cli.option.OutputOption;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "version",
    description = "Print the version of this command.",
    footer = {"  gputopo version", "  gputopo version -o json"})
public final class VersionCommand implements Callable<Integer> {
  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  CommandContext main;

  @Option(
      names = "--client",
      description = "Accepted as by kubectl. No cluster is asked in any case.")
  boolean client;

  @Mixin OutputOption output = new OutputOption();

  @Override
  public Integer call() {
    output.print(
        main.out,
        () -> "gputopo " + CommandContext.version() + "\n",
        () -> Map.of("version", CommandContext.version()));
    return 0;
  }
}
