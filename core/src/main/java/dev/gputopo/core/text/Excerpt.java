package dev.gputopo.core.text;

/** Makes someone else's text safe to quote in a one-line message. */
public final class Excerpt {
  private static final int MAX_LENGTH = 40;

  private Excerpt() {}

  public static String of(String text) {
    String shown = text.length() > MAX_LENGTH ? text.substring(0, MAX_LENGTH) + "..." : text;
    return "'" + shown.replaceAll("[^ -~]", "?") + "'";
  }
}
