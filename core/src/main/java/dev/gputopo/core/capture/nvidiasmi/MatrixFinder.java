package dev.gputopo.core.capture.nvidiasmi;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.paste.Tokenizer;
import dev.gputopo.core.capture.paste.Tokenizer.Word;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds every matrix in a paste, and refuses one that is incomplete. */
public final class MatrixFinder {
  public static final int MAX_MATRICES = 64;
  private static final Pattern GPU = Pattern.compile("GPU\\d+");

  /** Room between two rows for a log's line prefix and for wrapped affinity columns. */
  public static final int MAX_WORDS_BETWEEN_ROWS = 40;

  private final Tokenizer paste;

  public MatrixFinder(Tokenizer paste) {
    this.paste = paste;
  }

  public List<Matrix> findAll() {
    var found = new ArrayList<Matrix>();
    var strayRows = new HashMap<Boolean, Word>();
    for (Word word = paste.first(); word != null; word = paste.after(word)) {
      if (gpuName(word).isEmpty()) {
        continue;
      }
      MatrixHeader header = MatrixHeader.read(paste, word);
      header.checkLimits();
      if (header.devices().isEmpty()) {
        List<String> cells = MatrixRow.firstCells(paste, word, gpuName(word));
        if (cells.size() > 1) {
          strayRows.putIfAbsent(cells.stream().anyMatch(MatrixCells::isP2p), word);
        }
      } else if (startsMatrix(header)) {
        if (found.size() == MAX_MATRICES) {
          throw BadInputException.atLine(
              header.line(), "more matrices than the limit of " + MAX_MATRICES);
        }
        found.add(readMatrix(header));
        word = found.getLast().rows().getLast().last();
      } else {
        word = header.last();
      }
    }
    // If the paste has a whole matrix of the same kind, a stray row is only a quote from it.
    found.forEach(matrix -> strayRows.remove(matrix.isP2p()));
    if (!strayRows.isEmpty()) {
      Word row = Collections.min(strayRows.values(), Comparator.comparingInt(Word::line));
      throw BadInputException.atLine(
          row.line(), "row " + gpuName(row) + " has no header above it; the matrix is truncated");
    }
    return found;
  }

  /**
   * Whether the header really starts a matrix. Prose can list GPUs too, and rocm-smi prints the
   * same header over different cells.
   */
  private boolean startsMatrix(MatrixHeader header) {
    // Prose also mentions single GPUs, so a header with one name needs more evidence.
    boolean bareName = header.devices().size() == 1 && header.affinityColumns() == 0;
    Word row = nextLabel(header.last(), header);
    if (row != null && MatrixRow.startsAt(paste, row, labelOf(row, header))) {
      List<String> cells = MatrixRow.firstCells(paste, row, labelOf(row, header));
      boolean isFirstRow = gpuName(row).equals("GPU0") && cells.getFirst().equals(MatrixCells.SELF);
      if (bareName ? isFirstRow && cells.size() == 1 : isFirstRow || cells.size() > 1) {
        return true;
      }
    }
    // A header with no row below it counts only if it is on a line of its own.
    Word next = paste.after(header.last());
    boolean textEnds =
        next == null || (Character.isUpperCase(next.text().charAt(0)) && paste.after(next) == null);
    boolean endsLine = next == null || next.line() > header.last().line();
    return !bareName
        && (textEnds || (endsLine && header.affinityColumns() > 0))
        && paste.startsLine(header.first());
  }

  private Matrix readMatrix(MatrixHeader header) {
    header.checkNumbering();
    var rows = new ArrayList<MatrixRow>();
    Word last = header.last();
    for (String label : header.devices()) {
      Word start = nextLabel(last, header);
      if (start == null || !labelOf(start, header).equals(label)) {
        throw BadInputException.atLine(
            start == null ? last.line() : start.line(),
            "row %s is missing: the header on line %d names %d devices, and the matrix is truncated after %d"
                .formatted(label, header.line(), header.devices().size(), rows.size()));
      }
      rows.add(MatrixRow.read(paste, header, label, start));
      last = rows.getLast().last();
    }
    Word extra = nextLabel(last, header);
    String nextGpu = "GPU" + header.gpuCount();
    if (extra != null
        && MatrixRow.startsAt(paste, extra, nextGpu)
        && gpuName(extra).equals(nextGpu)) {
      throw BadInputException.atLine(
          extra.line(),
          "row %s has no column in the header on line %d; the matrix is truncated on the right"
              .formatted(nextGpu, header.line()));
    }
    return Matrix.of(header, rows);
  }

  private @Nullable Word nextLabel(Word previous, MatrixHeader header) {
    Word word = paste.after(previous);
    for (int skipped = 0; word != null && skipped < MAX_WORDS_BETWEEN_ROWS; skipped++) {
      if (!labelOf(word, header).isEmpty()) {
        return word;
      }
      word = paste.after(word);
    }
    return null;
  }

  private static String labelOf(Word word, MatrixHeader header) {
    return header.devices().stream()
        .skip(header.gpuCount())
        .filter(word.text()::startsWith)
        .max(Comparator.comparingInt(String::length))
        .orElseGet(() -> gpuName(word));
  }

  private static String gpuName(Word word) {
    if (!word.text().startsWith("GPU")) {
      return "";
    }
    Matcher name = GPU.matcher(word.text());
    return name.lookingAt() ? name.group() : "";
  }
}
