package dev.gputopo.core.capture.rocm;

import dev.gputopo.core.capture.builder.TopologyBuilder;
import dev.gputopo.core.capture.paste.Tokenizer;
import dev.gputopo.core.topology.BusId;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.Vendor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The link-type and access tables of {@code amd-smi topology}. */
public record AmdSmiTopology(
    List<String> busIds, PairTable<Integer> links, PairTable<P2pStatus> access) {
  private static final String BUS_ID = "\\p{XDigit}{4,8}:\\p{XDigit}{2}:[01]\\p{XDigit}\\.[0-7]";

  /** A bus ID, a cell, or the title of the next table. */
  private static final Pattern TOKEN =
      Pattern.compile("\\b(?:" + BUS_ID + "|SELF|XGMI|PCIE|ENABLED|DISABLED|N/A|TABLE)\\b");

  private record Table(List<String> busIds, PairTable<String> cells) {}

  public static List<AmdSmiTopology> findAll(Tokenizer paste) {
    Optional<Table> types = table(paste, "LINK\\h+TYPE\\h+TABLE");
    if (types.isEmpty()) {
      return List.of();
    }
    Table links = types.get();
    int count = links.busIds().size();
    Optional<Table> access =
        table(paste, "ACCESS\\h+TABLE").filter(table -> table.busIds().equals(links.busIds()));
    return List.of(
        new AmdSmiTopology(
            links.busIds(),
            PairTable.of(count, pair -> links.cells().get(pair).equals("XGMI") ? 1 : 0),
            PairTable.of(
                count,
                pair ->
                    switch (access.map(table -> table.cells().get(pair)).orElse("")) {
                      case "ENABLED" -> P2pStatus.OK;
                      case "DISABLED" -> P2pStatus.NO;
                      default -> P2pStatus.UNKNOWN;
                    })));
  }

  private static Optional<Table> table(Tokenizer paste, String title) {
    Matcher heading = Pattern.compile(title).matcher(paste.text());
    if (!heading.find()) {
      return Optional.empty();
    }
    int most = NodeTopology.MAX_GPUS;
    List<String> tokens =
        TOKEN
            .matcher(paste.text())
            .region(heading.end(), paste.text().length())
            .results()
            .map(MatchResult::group)
            .takeWhile(token -> !token.equals("TABLE"))
            .limit(most * (most + 2L))
            .toList();
    // The header's bus IDs are followed directly by the first row's label, which is a bus ID too.
    int count = (int) tokens.stream().takeWhile(token -> token.contains(":")).count() - 1;
    var rows = new ArrayList<List<String>>();
    for (int row = 0; row < count && count + (row + 1) * (count + 1) <= tokens.size(); row++) {
      int label = count + row * (count + 1);
      List<String> cells = tokens.subList(label + 1, label + 1 + count);
      if (!tokens.get(label).equals(tokens.get(row))
          || cells.stream().anyMatch(cell -> cell.contains(":"))) {
        break;
      }
      rows.add(cells);
    }
    if (count < 1 || rows.size() < count) {
      throw paste.errorAtOffset(
          heading.start(),
          "amd-smi's table is damaged or truncated, or has more GPUs than the limit of " + most);
    }
    return Optional.of(
        new Table(
            tokens.subList(0, count),
            PairTable.of(count, pair -> agreed(paste, heading.start(), rows, pair))));
  }

  private static String agreed(
      Tokenizer paste, int offset, List<List<String>> rows, PairTable.Pair pair) {
    String there = rows.get(pair.low()).get(pair.high());
    String back = rows.get(pair.high()).get(pair.low());
    if (there.equals(back) || there.equals("DISABLED")) {
      return there;
    }
    if (back.equals("DISABLED")) {
      return back;
    }
    throw paste.errorAtOffset(
        offset,
        "amd-smi's table contradicts itself about GPU%d and GPU%d"
            .formatted(pair.low(), pair.high()));
  }

  public TopologyBuilder toBuilder() {
    var machine = new TopologyBuilder(Vendor.AMD, busIds.size());
    machine.links = links;
    machine.p2p = access;
    machine.gpus.forEach(gpu -> gpu.busId = BusId.normalise(busIds.get(gpu.index)).orElse(null));
    return machine;
  }
}
