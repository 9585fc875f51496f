package dev.gputopo.core.topology;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.Locale;

/** An enum that is written in labels, annotations and JSON as {@code like-this}. */
public interface LowerCaseNamed {
  String name();

  @JsonValue
  default String text() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
