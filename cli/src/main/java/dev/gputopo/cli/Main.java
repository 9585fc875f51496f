package dev.gputopo.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gputopo.cli.command.AgentCommand;
import dev.gputopo.cli.command.AllocateCommand;
import dev.gputopo.cli.command.CaptureCommand;
import dev.gputopo.cli.command.CompletionCommand;
import dev.gputopo.cli.command.DoctorCommand;
import dev.gputopo.cli.command.EnvCommand;
import dev.gputopo.cli.command.ExceptionHandler;
import dev.gputopo.cli.command.ExplainCommand;
import dev.gputopo.cli.command.FleetCommand;
import dev.gputopo.cli.command.HelpCommand;
import dev.gputopo.cli.command.HookCommand;
import dev.gputopo.cli.command.InspectCommand;
import dev.gputopo.cli.command.OperatorCommand;
import dev.gputopo.cli.command.PodsCommand;
import dev.gputopo.cli.command.ProbeCommand;
import dev.gputopo.cli.command.VersionCommand;
import dev.gputopo.cli.option.CommandContext;
import java.io.Console;
import java.io.InputStream;
import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** The {@code gputopo} command. */
@Command(
    name = "gputopo",
    description = "Gives multi-GPU jobs the communication settings for the node they land on.",
    mixinStandardHelpOptions = true,
    scope = CommandLine.ScopeType.INHERIT,
    versionProvider = Main.Version.class,
    footerHeading = "%nExamples:%n",
    footer = {"  gputopo demo", "  gputopo doctor pod vllm-0 -n serving", "  gputopo help inspect"})
public final class Main extends CommandContext {
  private static final List<Class<?>> COMMANDS =
      List.of(
          DoctorCommand.class,
          FleetCommand.class,
          PodsCommand.class,
          InspectCommand.class,
          EnvCommand.class,
          ExplainCommand.class,
          AllocateCommand.class,
          ProbeCommand.class,
          CaptureCommand.class,
          AgentCommand.class,
          OperatorCommand.class,
          HookCommand.class,
          CompletionCommand.class,
          VersionCommand.class,
          HelpCommand.class);

  public Main(Map<String, String> environment, InputStream in, PrintWriter out, PrintWriter err) {
    this(environment, in, out, err, false);
  }

  private Main(
      Map<String, String> environment,
      InputStream in,
      PrintWriter out,
      PrintWriter err,
      boolean onTerminal) {
    super(environment, in, out, err, onTerminal);
  }

  public static void main(String[] args) {
    // Programs read the output, and some locales have digits of their own.
    Locale.setDefault(Locale.ROOT);

    System.exit(
        new Main(
                System.getenv(),
                System.in,
                new PrintWriter(System.out, true, UTF_8),
                new PrintWriter(System.err, true, UTF_8),
                isOnTerminal())
            .run(args));
  }

  @SuppressWarnings("SystemConsoleNull") // It is null again since JDK 25.
  private static boolean isOnTerminal() {
    Console console = System.console();
    return console != null && console.isTerminal();
  }

  /** Returns the exit code. */
  public int run(String... args) {
    CommandLine line = commandLine(args.length == 0 ? "" : args[0]);
    int code =
        line.setOut(out)
            .setErr(err)
            .setColorScheme(colorScheme())
            .setExpandAtFiles(false)
            .setCaseInsensitiveEnumValuesAllowed(true)
            .setParameterExceptionHandler((e, _) -> usageError(e))
            .setExecutionExceptionHandler((e, _, _) -> ExceptionHandler.report(e, err, cluster))
            .execute(args);
    // Scripts pass the output of `env` to eval. Printing `false` makes that eval fail too.
    if (code != 0
        && Stream.of(args)
            .filter(line.getSubcommands()::containsKey)
            .limit(1)
            .anyMatch("env"::equals)) {
      out.println("false");
    }
    out.flush();
    err.flush();
    return code;
  }

  @Override
  public CommandLine commandLine(String name) {
    var line = new CommandLine(this);
    List<Class<?>> named =
        COMMANDS.stream()
            .filter(type -> type.getAnnotation(Command.class).name().equals(name))
            .toList();
    if (named.isEmpty()) {
      ServiceLoader.load(OptionalCommand.class).forEach(line::addSubcommand);
    }
    (named.isEmpty() ? COMMANDS : named).forEach(line::addSubcommand);
    return line;
  }

  private int usageError(CommandLine.ParameterException e) {
    CommandLine command = e.getCommandLine();
    err.println("gputopo: " + String.valueOf(e.getMessage()).replaceFirst("^Error: ", ""));
    if (command.getParent() == null) {
      if (!CommandLine.UnmatchedArgumentException.printSuggestions(e, err)) {
        command.usage(err, CommandLine.Help.Ansi.OFF);
      }
    } else {
      err.println("Try `" + command.getCommandSpec().qualifiedName() + " --help`.");
    }
    return ExceptionHandler.BAD_INPUT;
  }

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"gputopo " + version()};
    }
  }
}
