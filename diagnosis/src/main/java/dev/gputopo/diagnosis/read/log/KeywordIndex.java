package dev.gputopo.diagnosis.read.log;

import java.util.BitSet;
import java.util.List;

/**
 * Finds which of many keywords a line contains, in one pass and ignoring ASCII case. It hashes the
 * last four characters at each position, and compares only the keywords that end in them. Trying
 * hundreds of regular expressions on each line would be a hundred times slower.
 */
final class KeywordIndex {
  static final int MIN_LENGTH = 4;

  private static final int BITS = 14;
  private static final int GOLDEN_RATIO = 0x9E3779B1;

  private final char[][] keywords;

  /** Hash chains of keywords. Entries are a keyword's number plus 1, and 0 ends a chain. */
  private final int[] heads = new int[1 << BITS];

  private final int[] next;

  /** The last eight characters of each keyword, and which of their bytes a shorter one has. */
  private final long[] tails;

  private final long[] masks;

  KeywordIndex(List<String> words) {
    keywords = new char[words.size()][];
    next = new int[words.size()];
    tails = new long[words.size()];
    masks = new long[words.size()];
    for (int word = 0; word < keywords.length; word++) {
      keywords[word] = words.get(word).toCharArray();
      long window = 0;
      for (char c : keywords[word]) {
        window = slide(window, c);
        masks[word] = (masks[word] << 8) | 0xff;
      }
      tails[word] = window;
      next[word] = heads[slot(window)];
      heads[slot(window)] = word + 1;
    }
  }

  /**
   * Sets the bit of each keyword in the line, and writes where it first starts to {@code offsets}.
   */
  void find(char[] line, int length, BitSet found, int[] offsets) {
    int[] table = heads;
    long window = 0;
    for (int at = 0; at < length; at++) {
      window = slide(window, line[at]);
      for (int entry = table[slot(window)]; entry != 0; entry = next[entry - 1]) {
        if ((window & masks[entry - 1]) != tails[entry - 1]) {
          continue;
        }
        char[] keyword = keywords[entry - 1];
        int start = at + 1 - keyword.length;
        if (start >= 0 && matches(line, start, keyword) && !found.get(entry - 1)) {
          found.set(entry - 1);
          offsets[entry - 1] = start;
        }
      }
    }
  }

  /**
   * Shifts a character into the window. Setting bit 5 folds the case of letters. It also folds some
   * other characters, but the regular expression rejects those false matches.
   */
  private static long slide(long window, char c) {
    return (window << 8) | ((c | 0x20) & 0xff);
  }

  private static int slot(long window) {
    return ((int) window * GOLDEN_RATIO) >>> (Integer.SIZE - BITS);
  }

  private static boolean matches(char[] line, int start, char[] keyword) {
    for (int i = 0; i < keyword.length; i++) {
      if ((line[start + i] | 0x20) != (keyword[i] | 0x20)) {
        return false;
      }
    }
    return true;
  }
}
