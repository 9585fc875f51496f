package dev.gputopo.cli.command;

import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "help",
    description = "Show the options and examples of a command.",
    footer = {"  gputopo help", "  gputopo help explain"})
public final class HelpCommand implements Callable<Integer> {
  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  CommandContext main;

  @Parameters(
      paramLabel = "COMMAND",
      description = "The command, such as `explain` or `doctor pod`.")
  List<String> words = new ArrayList<>();

  @Override
  public Integer call() {
    CommandLine command = main.commandLine("");
    for (String word : words) {
      CommandLine next = command.getSubcommands().get(word);
      if (next == null && command.getParent() == null) {
        throw new BadInputException(
            "there is no command " + Excerpt.of(word) + "; `gputopo help` lists them");
      }
      // Some commands take such a word as an argument, and describe it in their own help.
      command = next == null ? command : next;
    }
    command.usage(main.out, main.colorScheme());
    return 0;
  }
}
