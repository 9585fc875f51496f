package dev.gputopo.core.tuning;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** PyTorch's allocator setting: {@code key:value} items, where a value may be a bracketed list. */
public final class AllocatorConf {
  public static final int MAX_SPLIT_SIZE_MB = 512;

  private static final String EXPANDABLE_KEY = "expandable_segments:";
  public static final String EXPANDABLE_ITEM = EXPANDABLE_KEY + "True";

  public static final String PLAIN = of(false, MAX_SPLIT_SIZE_MB);
  public static final String EXPANDABLE = of(true, MAX_SPLIT_SIZE_MB);

  /** Strips only what PyTorch strips. String.strip would also remove control characters. */
  private static final Pattern EDGES = Pattern.compile("^\\s++|(?<!\\s)\\s++\\z");

  private AllocatorConf() {}

  /** A size of 0 leaves the split limit out. */
  public static String of(boolean expandable, int maxSplitSizeMb) {
    String limit = maxSplitSizeMb == 0 ? "" : "max_split_size_mb:" + maxSplitSizeMb;
    return expandable ? EXPANDABLE_ITEM + (limit.isEmpty() ? "" : ",") + limit : limit;
  }

  /** As in PyTorch, whitespace is dropped and the last of a repeated key counts. */
  public static boolean isExpandable(String value) {
    return items(value).reversed().stream()
        .map(AllocatorConf::compact)
        .filter(item -> item.startsWith(EXPANDABLE_KEY))
        .findFirst()
        .filter(EXPANDABLE_ITEM::equals)
        .isPresent();
  }

  /**
   * Removes {@code expandable_segments:True} and any stray commas. A value without that item is
   * returned unchanged.
   */
  public static String withoutExpandable(String value) {
    List<String> items = items(value);
    List<String> kept =
        items.stream().filter(item -> !compact(item).equals(EXPANDABLE_ITEM)).toList();
    return kept.size() == items.size()
        ? value
        : kept.stream()
            .map(item -> EDGES.matcher(item).replaceAll(""))
            .filter(item -> !item.isEmpty())
            .collect(joining(","));
  }

  private static List<String> items(String value) {
    var items = new ArrayList<String>();
    int depth = 0;
    int start = 0;
    for (int i = 0; i < value.length(); i++) {
      char c = value.charAt(i);
      if (c == '[') {
        depth++;
      } else if (c == ']') {
        depth = Math.max(0, depth - 1);
      } else if (c == ',' && depth == 0) {
        items.add(value.substring(start, i));
        start = i + 1;
      }
    }
    items.add(value.substring(start));
    return items;
  }

  private static String compact(String item) {
    return item.replaceAll("\\s", "");
  }
}
