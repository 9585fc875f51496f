package dev.gputopo.cli.option;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.cli.view.DisplayText;
import dev.gputopo.cli.view.text.Palette;
import java.io.InputStream;
import java.io.PrintWriter;
import java.util.List;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;

/** What every command gets from the process that runs it. */
public abstract class CommandContext {
  public final Map<String, String> environment;
  public final InputStream in;
  public final PrintWriter out;
  public final PrintWriter err;
  public final Palette palette;

  public @Mixin final ClusterOptions cluster = new ClusterOptions();

  protected CommandContext(
      Map<String, String> environment,
      InputStream in,
      PrintWriter out,
      PrintWriter err,
      boolean onTerminal) {
    palette = Palette.of(onTerminal, environment);
    this.environment = environment;
    this.in = in;
    this.out = out;
    this.err = DisplayText.printable(err);
  }

  /**
   * Builds the parser. If a command has this name, only that one is added, as adding all would take
   * most of a short run's time.
   */
  public abstract CommandLine commandLine(String name);

  public CommandLine.Help.ColorScheme colorScheme() {
    return CommandLine.Help.defaultColorScheme(
        palette.enabled() ? CommandLine.Help.Ansi.ON : CommandLine.Help.Ansi.OFF);
  }

  public static String version() {
    return requireNonNullElse(
        CommandContext.class.getPackage().getImplementationVersion(), "(unpackaged)");
  }

  public void warn(List<String> warnings) {
    warnings.forEach(warning -> err.println("gputopo: warning: " + warning));
  }
}
