package dev.gputopo.cli.command;

import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.cli.option.FromOption;
import dev.gputopo.cli.view.JsonText;
import dev.gputopo.cli.view.TopologyReport;
import dev.gputopo.cli.view.YamlText;
import dev.gputopo.cli.view.svg.TopologySvg;
import dev.gputopo.cli.view.text.TopologyText;
import dev.gputopo.core.capture.Capture;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "inspect",
    description = "Show a machine's GPU topology and the labels that its Node would get.",
    footer = {"  gputopo inspect", "  gputopo inspect --from topo.txt -o svg > machine.svg"})
public final class InspectCommand implements Callable<Integer> {
  enum Format {
    TEXT,
    JSON,
    YAML,
    SVG
  }

  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  CommandContext main;

  @Mixin FromOption from = new FromOption();

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FORMAT",
      description = "text (the default), json, yaml, or svg for a diagram.")
  Format format = Format.TEXT;

  @Override
  public Integer call() throws InterruptedException {
    Capture capture = from.read(main);
    main.out.print(
        switch (format) {
          case TEXT -> TopologyText.of(capture, main.palette);
          case JSON -> JsonText.of(TopologyReport.of(capture));
          case YAML -> YamlText.of(TopologyReport.of(capture));
          case SVG -> TopologySvg.of(capture.topology());
        });
    if (format == Format.SVG) {
      main.warn(capture.warnings());
    }
    return 0;
  }
}
