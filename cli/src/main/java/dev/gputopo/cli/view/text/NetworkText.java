package dev.gputopo.cli.view.text;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import dev.gputopo.cli.view.NetworkReport;
import dev.gputopo.core.network.PairResults;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.topology.AllReduce;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The text of {@code probe network}: a picture of the pairs, and then the findings. */
public final class NetworkText {
  private static final int MAX_NODES_IN_A_MATRIX = 12;
  private static final int NODES_IN_A_ROW = 64;
  private static final int MAX_RUNS_LISTED = 32;

  private NetworkText() {}

  public static String of(NetworkReport report, Palette palette) {
    Map<String, Long> transports =
        report.pairs().stream()
            .collect(
                groupingBy(
                    run -> run.transport().isEmpty() ? "none reached" : run.transport(),
                    TreeMap::new,
                    counting()));
    return (report.pairs().isEmpty()
            ? ""
            : (report.nodes().size() <= MAX_NODES_IN_A_MATRIX ? matrix(report) : strip(report))
                + "Transport: "
                + transports.entrySet().stream()
                    .map(
                        used ->
                            "%s (%s)".formatted(used.getKey(), Plural.of(used.getValue(), "run")))
                    .collect(joining(", "))
                + "\n\n")
        + DoctorText.of(report.findings(), report.notChecked(), palette)
        + "Result: "
        + report.result().text()
        + "\n";
  }

  private static String matrix(NetworkReport report) {
    var table =
        new Table()
            .row(
                "NODE",
                Stream.concat(
                    report.nodes().stream().map(node -> String.valueOf(node.rank())),
                    Stream.of("RESULT")));
    for (NetworkReport.Node node : report.nodes()) {
      table.row(
          node.rank() + " " + node.name(),
          Stream.concat(
              report.nodes().stream()
                  .map(
                      other ->
                          other.equals(node)
                              ? "X"
                              : report.pairs().stream()
                                  .filter(
                                      run ->
                                          !run.withoutMnnvl()
                                              && run.nodes()
                                                  .containsAll(List.of(node.rank(), other.rank())))
                                  .max(Comparator.comparing(NetworkReport.Run::result))
                                  .map(NetworkText::cell)
                                  .orElse(".")),
              Stream.of(node.result())));
    }
    return table
        + "\n"
        + "Bus bandwidth in GB/s. `!` marks a slow run or one on sockets, and `.` a pair that did"
        + " not meet.\n";
  }

  /** Draws one character for each node, and a table row for each run that was not good. */
  private static String strip(NetworkReport report) {
    String marks =
        report.nodes().stream()
            .map(
                node ->
                    switch (node.result()) {
                      case "good" -> ".";
                      case "bad" -> "X";
                      case "absent" -> "-";
                      default -> "?";
                    })
            .collect(joining());
    var text = new StringBuilder();
    for (int first = 0; first < marks.length(); first += NODES_IN_A_ROW) {
      text.append(
          "%5d  %s\n"
              .formatted(
                  first, marks.substring(first, Math.min(marks.length(), first + NODES_IN_A_ROW))));
    }
    text.append("The nodes by rank: `.` is good, `X` bad, `?` suspect and `-` absent.\n\n");
    List<NetworkReport.Run> bad =
        report.pairs().stream().filter(run -> run.result() != PairResults.Grade.OK).toList();
    var table = new Table().row("ROUND", "PAIR", "GB/s");
    bad.stream()
        .limit(MAX_RUNS_LISTED)
        .forEach(
            run ->
                table.row(
                    String.valueOf(run.round()),
                    run.nodes().stream()
                        .map(node -> report.nodes().get(node).name())
                        .collect(joining(" and ")),
                    cell(run)));
    return text
        + (bad.isEmpty()
            ? ""
            : table
                + (bad.size() > MAX_RUNS_LISTED
                    ? "and %d more; -o json has all\n\n".formatted(bad.size() - MAX_RUNS_LISTED)
                    : "\n"));
  }

  private static String cell(NetworkReport.Run run) {
    return switch (run.result()) {
      case OK -> AllReduce.format(run.gbytes());
      case SLOW, SOCKETS -> AllReduce.format(run.gbytes()) + "!";
      case FAILED -> "failed";
    };
  }
}
