package dev.gputopo.cli.view.text;

import static dev.gputopo.diagnosis.check.settings.VariableChecks.listed;

import dev.gputopo.cli.doctor.Rank;
import dev.gputopo.core.text.Excerpt;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The table of {@code doctor job}. */
public final class RankTable {
  private RankTable() {}

  /** Returns the table. The settings that all GPU ranks share are listed once, below it. */
  public static String of(List<Rank> ranks) {
    List<Rank> withGpus =
        ranks.stream().filter(rank -> rank.gpus() > 0 && !rank.node().isEmpty()).toList();
    var shared =
        new TreeMap<>(
            withGpus.isEmpty() ? Map.<String, String>of() : withGpus.getFirst().settings());
    withGpus.forEach(rank -> shared.entrySet().retainAll(rank.settings().entrySet()));
    Table table =
        new Table()
            .row("RANK", "POD", "NODE", "CLIQUE", "STATE", "GPUS", "PROFILE", "OTHER SETTINGS");
    for (Rank rank : ranks) {
      var own = new TreeMap<>(rank.settings());
      own.entrySet().removeAll(shared.entrySet());
      table.row(
          Stream.of(
                  rank.rank(),
                  rank.pod(),
                  rank.node(),
                  rank.clique(),
                  rank.state(),
                  String.valueOf(rank.gpus()),
                  rank.profile(),
                  listed(own))
              .map(cell -> cell.isEmpty() ? "-" : Excerpt.printable(cell))
              .toArray(String[]::new));
    }
    return table
        + (shared.isEmpty() ? "" : "\nEvery rank with a node has " + listed(shared) + "\n")
        + "\n";
  }
}
