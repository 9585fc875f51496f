package dev.gputopo.cli.view;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.dataformat.yaml.YAMLGenerator;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;

/** What {@code -o yaml} prints: the same fields as {@code -o json}. */
public final class YamlText {
  private YamlText() {}

  /** Every string is quoted, so that no parser takes "1" or "no" for another type. */
  public static String of(Object value) {
    try {
      return DisplayText.escaped(
          YAMLMapper.builder()
              .disable(
                  YAMLGenerator.Feature.WRITE_DOC_START_MARKER, YAMLGenerator.Feature.SPLIT_LINES)
              .build()
              .writeValueAsString(value));
    } catch (JsonProcessingException e) {
      throw new IllegalStateException("a report has no YAML form", e);
    }
  }
}
