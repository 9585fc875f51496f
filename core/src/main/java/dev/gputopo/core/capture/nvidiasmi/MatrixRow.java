package dev.gputopo.core.capture.nvidiasmi;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.paste.Tokenizer;
import dev.gputopo.core.capture.paste.Tokenizer.Word;
import dev.gputopo.core.text.Excerpt;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One row of a matrix.
 *
 * @param cells one for each device; the last may still be fused with the CPU list
 * @param affinity the words of the affinity columns; empty columns leave none
 */
record MatrixRow(int line, List<String> cells, List<String> affinity, Word last) {
  private static final Pattern AFFINITY = Pattern.compile("N/A|\\d[\\d,-]*");

  /** A last cell that ran into, or was partly overwritten by, the CPU list: NV40-15 or PH0-15. */
  private static final Pattern FUSED_WITH_CPUS = Pattern.compile("([A-Z]+)(\\d*[,-]\\d[\\d,-]*)");

  /** Whether this word is the label, and cells follow it. */
  static boolean startsAt(Tokenizer paste, Word word, String label) {
    if (!word.text().startsWith(label)) {
      return false;
    }
    Word next = paste.skip(word, label.length());
    return next != null && MatrixCells.isCells(next.text());
  }

  /**
   * Returns up to two cells after a label. Two are enough to recognise a row, because prose may
   * have one cell-like word there but hardly two.
   */
  static List<String> firstCells(Tokenizer paste, Word start, String label) {
    var cells = new ArrayList<String>();
    Word word = paste.skip(start, label.length());
    while (cells.size() < 2 && word != null && MatrixCells.isCells(word.text())) {
      cells.add(MatrixCells.leading(word.text()));
      Word next = paste.skip(word, cells.getLast().length());
      word = next != null && next.line() == word.line() ? next : null;
    }
    return cells;
  }

  static MatrixRow read(Tokenizer paste, MatrixHeader header, String label, Word start) {
    int width = header.devices().size();
    var cells = new ArrayList<String>();
    Word last = start;
    Word word = paste.skip(start, label.length());
    while (cells.size() < width) {
      String cell = word == null ? "" : cellAt(word, cells.size() == width - 1);
      if (word == null || cell.isEmpty()) {
        String found =
            word != null && word.line() == last.line()
                ? "then " + Excerpt.of(word.text()) + ", which is not a cell; it is damaged or"
                : "and ends; it is";
        throw BadInputException.atLine(
            last.line(),
            "row %s has %d of %d cells, %s truncated".formatted(label, cells.size(), width, found));
      }
      cells.add(cell);
      last = word;
      word = paste.skip(word, cell.length());
    }
    if (word != null && word.line() == last.line() && MatrixCells.isCells(word.text())) {
      throw BadInputException.atLine(
          word.line(),
          "row %s has more cells than the %d columns of the header on line %d"
              .formatted(label, width, header.line()));
    }
    var affinity = new ArrayList<String>();
    while (word != null
        && word.line() == last.line()
        && affinity.size() < header.affinityColumns()
        && AFFINITY.matcher(word.text()).matches()) {
      affinity.add(word.text());
      last = word;
      word = paste.after(word);
    }
    if (word == null && affinity.size() < header.affinityColumns()) {
      // The text ends inside the affinity columns, so their last number may be cut off.
      affinity.clear();
    }
    return new MatrixRow(start.line(), List.copyOf(cells), List.copyOf(affinity), last);
  }

  /**
   * Splits a last cell that is fused with the CPU list. Only the mirror cell shows where the cell
   * ends.
   */
  MatrixRow unfused(String mirror) {
    String cell = cells.getLast();
    Matcher fused = FUSED_WITH_CPUS.matcher(cell);
    if (!fused.matches()) {
      return this;
    }
    boolean whole = cell.startsWith(mirror);
    if (!whole && (mirror.startsWith("NV") || !mirror.startsWith(fused.group(1)))) {
      return this;
    }
    String cpus = (whole ? cell.substring(mirror.length()) : fused.group(2)).replaceFirst("^,", "");
    return new MatrixRow(
        line,
        Stream.concat(cells.stream().limit(cells.size() - 1L), Stream.of(mirror)).toList(),
        Stream.concat(Stream.of(cpus), affinity.stream()).toList(),
        last);
  }

  private static String cellAt(Word word, boolean isLast) {
    if (isLast && FUSED_WITH_CPUS.matcher(word.text()).matches()) {
      return word.text();
    }
    String cell = MatrixCells.leading(word.text());
    boolean isProse =
        cell.length() < word.text().length()
            && Character.isLowerCase(word.text().charAt(cell.length()));
    return isProse ? "" : cell;
  }
}
