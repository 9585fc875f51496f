package dev.gputopo.core.capture.rocm;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.builder.TopologyBuilder;
import dev.gputopo.core.capture.nvidiasmi.MatrixFinder;
import dev.gputopo.core.capture.paste.Tokenizer;
import dev.gputopo.core.capture.paste.Tokenizer.Word;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.Vendor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The link-type table of {@code rocm-smi --showtopo}, and the NUMA nodes below it. */
public record RocmTopology(PairTable<Integer> links, Map<Integer, Integer> numaNodes) {
  private static final Set<String> LINK_TYPES = Set.of("XGMI", "PCIE");
  private static final Pattern TITLE =
      Pattern.compile("Link\\h+Type\\h+between\\h+two\\h+GPUs(?![\\s\\S]*GPU0)");
  private static final Pattern NUMA_NODE =
      Pattern.compile(
          "GPU\\[(\\d{1,3})\\]\\h*:\\h*\\(Topology\\)\\h+Numa\\h+Node:\\h*(\\d{1,4})\\b");

  public static List<RocmTopology> findAll(Tokenizer paste) {
    if (Stream.of("XGMI", "PCIE", "two").noneMatch(paste.text()::contains)) {
      return List.of();
    }
    var tables = new ArrayList<PairTable<Integer>>();
    for (Word word = paste.first();
        word != null && tables.size() < MatrixFinder.MAX_MATRICES;
        word = paste.after(word)) {
      Word first = word;
      int count = 0;
      for (Word name = first;
          name != null && name.text().equals("GPU" + count);
          name = paste.after(name)) {
        word = name;
        count++;
      }
      if (count > 0 && isLinkTypeHeader(paste, first, word)) {
        tables.add(readRows(paste, word, count));
      }
    }
    var numaNodes = new HashMap<Integer, Integer>();
    NUMA_NODE
        .matcher(paste.text())
        .results()
        .forEach(
            node -> numaNodes.put(Integer.valueOf(node.group(1)), Integer.valueOf(node.group(2))));
    return tables.stream().map(links -> new RocmTopology(links, numaNodes)).toList();
  }

  /**
   * Whether this header belongs to the link-type table. The tables of weights and hops have the
   * same header.
   */
  private static boolean isLinkTypeHeader(Tokenizer paste, Word first, Word last) {
    String above = paste.before(first);
    if (above.contains("two") && TITLE.matcher(above).find()) {
      return true;
    }
    Word row = first.equals(last) ? null : label(paste, last, 0);
    Word diagonal = row == null ? null : paste.after(row);
    Word cell = diagonal == null || !diagonal.text().equals("0") ? null : paste.after(diagonal);
    return cell != null && LINK_TYPES.contains(cell.text());
  }

  private static PairTable<Integer> readRows(Tokenizer paste, Word header, int count) {
    if (count > NodeTopology.MAX_GPUS) {
      throw BadInputException.atLine(
          header.line(), "more GPUs than the limit of " + NodeTopology.MAX_GPUS);
    }
    var cells = new String[count][count];
    Word last = header;
    for (int row = 0; row < count; row++) {
      Word word = label(paste, last, row);
      if (word == null) {
        throw BadInputException.atLine(
            last.line(), "row GPU%d is missing; rocm-smi's table is truncated".formatted(row));
      }
      last = word;
      for (int column = 0; column < count; column++) {
        word = paste.after(last);
        if (word == null
            || !(row == column ? word.text().equals("0") : LINK_TYPES.contains(word.text()))) {
          throw BadInputException.atLine(
              last.line(),
              "row GPU%d has %d of %d link types; rocm-smi's table is damaged or truncated"
                  .formatted(row, column, count));
        }
        cells[row][column] = word.text();
        if (column < row && !word.text().equals(cells[column][row])) {
          throw BadInputException.atLine(
              word.line(),
              "rocm-smi's table contradicts itself about GPU%d and GPU%d".formatted(column, row));
        }
        last = word;
      }
    }
    Word extra = paste.after(last);
    if (extra != null && extra.text().equals("GPU" + count)) {
      throw BadInputException.atLine(
          extra.line(),
          "row GPU%d has no column; rocm-smi's table is truncated on the right".formatted(count));
    }
    return PairTable.of(count, pair -> cells[pair.low()][pair.high()].equals("XGMI") ? 1 : 0);
  }

  private static @Nullable Word label(Tokenizer paste, Word previous, int row) {
    Word word = paste.after(previous);
    for (int skipped = 0;
        word != null && skipped < MatrixFinder.MAX_WORDS_BETWEEN_ROWS;
        skipped++) {
      if (word.text().matches("GPU\\d+")) {
        return word.text().equals("GPU" + row) ? word : null;
      }
      word = paste.after(word);
    }
    return null;
  }

  public TopologyBuilder toBuilder() {
    var machine = new TopologyBuilder(Vendor.AMD, links.size());
    machine.links = links;
    machine.gpus.forEach(gpu -> gpu.numaNode = numaNodes.get(gpu.index));
    return machine;
  }
}
