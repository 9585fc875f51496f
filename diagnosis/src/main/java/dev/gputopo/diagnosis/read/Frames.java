package dev.gputopo.diagnosis.read;

import java.util.regex.Pattern;

/** Tells the frames of the user's program from those of Python and PyTorch. */
public final class Frames {
  private static final Pattern LIBRARY =
      Pattern.compile(
          "(?:^|/)(?:torch|multiprocessing|concurrent|asyncio)/|(?:^|/lib/python[\\d.]*/)(?:threading|queue|selectors|socket|contextlib|runpy)\\.py|^<");

  private Frames() {}

  public static boolean isUsers(String file) {
    return file.contains(".py") && !LIBRARY.matcher(file).find();
  }
}
