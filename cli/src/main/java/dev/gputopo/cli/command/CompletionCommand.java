package dev.gputopo.cli.command;

import dev.gputopo.cli.option.CommandContext;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "completion",
    description = "Print the script that completes gputopo's commands and options in a shell.",
    footer = {"  gputopo completion bash > ~/.local/share/bash-completion/completions/gputopo"})
public final class CompletionCommand implements Callable<Integer> {
  enum Shell {
    BASH,
    ZSH,
    KUBECTL
  }

  /** Tells kubectl to offer no file names. */
  private static final String NO_FILES = ":4";

  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  CommandContext main;

  @CommandLine.Parameters(
      index = "0",
      paramLabel = "SHELL",
      description =
          "bash or zsh; or kubectl, which takes the words so far and prints what may follow.")
  Shell target = Shell.BASH;

  @CommandLine.Parameters(index = "1..*", hidden = true)
  List<String> words = new ArrayList<>();

  @Override
  public Integer call() {
    CommandLine all = main.commandLine("");
    if (target != Shell.KUBECTL) {
      main.out.print(AutoComplete.bash("gputopo", all));
      return 0;
    }
    String[] typed = words.isEmpty() ? new String[] {""} : words.toArray(String[]::new);
    String last = typed[typed.length - 1];
    typed[typed.length - 1] = "";
    var candidates = new ArrayList<CharSequence>();
    AutoComplete.complete(all.getCommandSpec(), typed, typed.length - 1, 0, 0, candidates);
    List<String> fitting =
        candidates.stream()
            .map(String::valueOf)
            .filter(
                word -> word.startsWith(last) && (last.startsWith("-") || !word.startsWith("-")))
            .toList();
    fitting.forEach(main.out::println);
    main.out.println(fitting.isEmpty() ? ":0" : NO_FILES);
    return 0;
  }
}
