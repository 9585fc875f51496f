package dev.gputopo.cli.command;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.gputopo.cli.option.CommandContext;
import dev.gputopo.cli.option.FromOption;
import dev.gputopo.cli.option.OutputOption;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.Capture;
import dev.gputopo.core.selection.GpuSelector;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.PairTable;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(
    name = "allocate",
    description = "Show which GPUs the device plugin would choose for a request.",
    footer = {"  gputopo allocate --gpus 2 --free 0,1,3"})
public final class AllocateCommand implements Callable<Integer> {
  private static final Pattern ITEM = Pattern.compile("(\\d{1,3})(?:-(\\d{1,3}))?");

  /**
   * The command's JSON. The link counts are null for one GPU, and where the links are not known.
   */
  record Report(
      List<Integer> gpus,
      @Nullable Integer weakestLink,
      @Nullable Integer totalLinks,
      boolean exact) {}

  @SuppressWarnings("NullAway.Init")
  @ParentCommand
  CommandContext main;

  @Mixin FromOption from = new FromOption();
  @Mixin OutputOption output = new OutputOption();

  @Option(names = "--gpus", required = true, paramLabel = "K", description = "How many to choose.")
  int count;

  @Option(
      names = "--free",
      paramLabel = "LIST",
      description = "The GPUs to choose from, such as 0,1,3 or 4-7. Default: all whole ones.")
  @Nullable String free;

  @Option(
      names = "--include",
      paramLabel = "LIST",
      description = "Free GPUs that must be among them.")
  String include = "";

  @Override
  public Integer call() throws InterruptedException {
    Capture capture = from.read(main);
    main.warn(capture.warnings());
    var selector = new GpuSelector(capture.topology());
    GpuSelector.Choice choice =
        selector.choose(
            count,
            free == null ? selector.usable() : indices("--free", free),
            indices("--include", include));
    Report report = report(capture.topology(), choice);
    if (!choice.exact()) {
      main.warn(
          List.of(
              "the machine has too many irregular links for a full search; a better choice may"
                  + " exist"));
    }
    output.print(main.out, () -> text(report), () -> report);
    return 0;
  }

  private static Report report(NodeTopology machine, GpuSelector.Choice choice) {
    PairTable<Integer> links = machine.links();
    if (links == null || choice.gpus().size() == 1) {
      return new Report(choice.gpus(), null, null, choice.exact());
    }
    IntSummaryStatistics counts =
        links
            .pairs()
            .filter(pair -> choice.gpus().containsAll(List.of(pair.low(), pair.high())))
            .mapToInt(pair -> machine.linked(pair) ? links.get(pair) : 0)
            .summaryStatistics();
    return new Report(choice.gpus(), counts.getMin(), (int) counts.getSum(), choice.exact());
  }

  private static String text(Report report) {
    String links =
        switch (report.weakestLink()) {
          case null -> "";
          case 0 -> "Links  not one mesh: some pair has none\n";
          default ->
              "Links  one mesh, with %d on its weakest pair\n".formatted(report.weakestLink());
        };
    return "GPUs   "
        + report.gpus().stream().map(String::valueOf).collect(joining(","))
        + "\n"
        + links;
  }

  /** Parses a list of GPU indices and ranges. It may have spaces, brackets or a trailing comma. */
  private static List<Integer> indices(String option, String list) {
    return Pattern.compile("[\\s\\h,\\[\\]]+")
        .splitAsStream(list)
        .filter(item -> !item.isEmpty())
        .flatMap(
            item -> {
              Matcher range = ITEM.matcher(item);
              List<Integer> gpus =
                  range.matches()
                      ? IntStream.rangeClosed(
                              Integer.parseInt(range.group(1)),
                              Integer.parseInt(requireNonNullElse(range.group(2), range.group(1))))
                          .boxed()
                          .toList()
                      : List.of();
              if (gpus.isEmpty()) {
                throw new BadInputException(
                    option + " takes GPU indices such as 0,1,3 or 4-7, not " + Excerpt.of(item));
              }
              return gpus.stream();
            })
        .distinct()
        .toList();
  }
}
