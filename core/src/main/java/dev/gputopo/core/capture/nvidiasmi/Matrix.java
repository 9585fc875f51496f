package dev.gputopo.core.capture.nvidiasmi;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.PairTable;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/** A complete matrix that agrees with itself, from {@code topo -m} or {@code topo -p2p}. */
public record Matrix(MatrixHeader header, List<MatrixRow> rows) {
  /** Checks the rows, which are in the header's order. */
  static Matrix of(MatrixHeader header, List<MatrixRow> rows) {
    int last = rows.size() - 1;
    var matrix =
        new Matrix(
            header,
            IntStream.rangeClosed(0, last)
                .mapToObj(
                    row ->
                        rows.get(row)
                            .unfused(
                                row == last ? MatrixCells.SELF : rows.get(last).cells().get(row)))
                .toList());
    for (int row = 0; row <= last; row++) {
      for (int column = 0; column <= row; column++) {
        matrix.check(row, column);
      }
    }
    return matrix;
  }

  String cell(int row, int column) {
    return rows.get(row).cells().get(column);
  }

  int gpuCount() {
    return header.gpuCount();
  }

  boolean isP2p() {
    return rows.size() > 1 ? MatrixCells.isP2p(cell(0, 1)) : header.affinityColumns() == 0;
  }

  <T> PairTable<T> gpuPairs(Function<String, T> meaning) {
    return PairTable.of(gpuCount(), pair -> meaning.apply(cell(pair.low(), pair.high())));
  }

  private void check(int row, int column) {
    String here = cell(row, column);
    String mirror = cell(column, row);

    int line = rows.get(row).line();
    if (here.equals(MatrixCells.SELF) != (row == column)) {
      throw BadInputException.atLine(
          line, claim(row, column) + ", but X belongs on the diagonal, and only there");
    }
    if (row == column) {
      return;
    }
    if (!agree(here, mirror)) {
      throw BadInputException.atLine(
          line,
          "the matrix contradicts itself: %s, but line %d has %s"
              .formatted(claim(row, column), rows.get(column).line(), Excerpt.of(mirror)));
    }
    if (MatrixCells.isP2p(here) != isP2p() || (isP2p() && row >= gpuCount())) {
      throw BadInputException.atLine(
          line, claim(row, column) + ", which mixes `topo -m` and `topo -p2p` in one matrix");
    }
  }

  /**
   * Whether two mirrored cells agree. Each direction may give a different reason for having no P2P.
   */
  private static boolean agree(String a, String b) {
    return a.equals(b)
        || (MatrixCells.isP2p(a)
            && MatrixCells.isP2p(b)
            && MatrixCells.p2p(a) == MatrixCells.p2p(b));
  }

  private String claim(int row, int column) {
    List<String> names = header.devices();
    return "%s to %s is %s"
        .formatted(names.get(row), names.get(column), Excerpt.of(cell(row, column)));
  }
}
