package dev.gputopo.diagnosis.read.log;

import java.util.Arrays;
import java.util.Comparator;
import java.util.regex.Pattern;

/** The first three numbers of a release, such as 2.27.3. */
public record Version(int major, int minor, int patch) implements Comparable<Version> {
  private static final Comparator<Version> ORDER =
      Comparator.comparingInt(Version::major)
          .thenComparingInt(Version::minor)
          .thenComparingInt(Version::patch);
  private static final Pattern NUMBER = Pattern.compile("\\d{1,6}");

  public static Version of(String text) {
    int[] numbers =
        Arrays.copyOf(
            NUMBER.matcher(text).results().mapToInt(n -> Integer.parseInt(n.group())).toArray(), 3);
    return new Version(numbers[0], numbers[1], numbers[2]);
  }

  public boolean isBefore(String other) {
    return compareTo(of(other)) < 0;
  }

  @Override
  public int compareTo(Version other) {
    return ORDER.compare(this, other);
  }

  @Override
  public String toString() {
    return major + "." + minor + "." + patch;
  }
}
