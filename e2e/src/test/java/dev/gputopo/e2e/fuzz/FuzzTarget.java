package dev.gputopo.e2e.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/**
 * What {@code scripts/fuzz} hands to Jazzer. A refusal of bad input is the only exception allowed.
 */
public final class FuzzTarget {
  private static final FuzzedParser PARSER =
      FuzzedParser.valueOf(System.getProperty("gputopo.target").toUpperCase(Locale.ROOT));

  private FuzzTarget() {}

  public static void fuzzerInitialize() throws IOException {
    List<String> seeds = PARSER.seeds();
    for (int seed = 0; seed < seeds.size(); seed++) {
      Files.writeString(
          Path.of(System.getProperty("gputopo.corpus"), "seed-" + seed),
          seeds.get(seed),
          PARSER == FuzzedParser.PICKLE ? ISO_8859_1 : UTF_8);
    }
  }

  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    PARSER.check(input);
  }
}
