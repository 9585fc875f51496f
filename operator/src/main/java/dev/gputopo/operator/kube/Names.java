package dev.gputopo.operator.kube;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import java.util.regex.Pattern;

/** Validates object names. A name goes into a URL, so it must not contain URL syntax. */
public final class Names {
  private static final Pattern NAME = Pattern.compile("[a-z0-9][a-z0-9.-]{0,252}");

  private Names() {}

  public static String node(String name) {
    return checked(name, "node name");
  }

  public static String namespace(String name) {
    return checked(name, "namespace");
  }

  public static boolean isValid(String name) {
    return NAME.matcher(name).matches();
  }

  private static String checked(String name, String what) {
    if (!isValid(name)) {
      throw new BadInputException(Excerpt.of(name) + " is not a valid " + what);
    }
    return name;
  }
}
