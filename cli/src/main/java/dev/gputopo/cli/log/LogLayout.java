package dev.gputopo.cli.log;

import static java.util.Objects.requireNonNullElse;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxy;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.LayoutBase;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.operator.cache.ApiErrors;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.slf4j.event.KeyValuePair;

/** Formats each log entry as one line, with its fields as {@code key=value} or as a JSON object. */
public final class LogLayout extends LayoutBase<ILoggingEvent> {
  /** The values of {@code --log-format}. */
  public enum Format {
    TEXT,
    JSON
  }

  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("yyyy-MM-dd'T'HH:mm:ssXXX", Locale.ROOT)
          .withZone(ZoneId.systemDefault());

  private static volatile Format format = Format.TEXT;

  public static void use(Format chosen) {
    format = chosen;
  }

  @Override
  public String doLayout(ILoggingEvent event) {
    ObjectNode fields = JsonNodeFactory.instance.objectNode();
    for (KeyValuePair pair :
        requireNonNullElse(event.getKeyValuePairs(), List.<KeyValuePair>of())) {
      switch (pair.value) {
        case Integer number -> fields.put(pair.key, number);
        case Map<?, ?> map ->
            map.forEach(
                (key, value) ->
                    fields
                        .withObjectProperty(pair.key)
                        .put(String.valueOf(key), String.valueOf(value)));
        case null, default -> fields.put(pair.key, String.valueOf(pair.value));
      }
    }
    String time = TIME.format(event.getInstant());
    String logger = event.getLoggerName().substring(event.getLoggerName().lastIndexOf('.') + 1);
    String trace = "";
    if (event.getThrowableProxy() instanceof ThrowableProxy thrown) {
      // Only a bug needs a stack trace.
      if (isFailedApiCall(thrown.getThrowable())) {
        fields.put("error", ApiErrors.describe(thrown.getThrowable()));
      } else {
        trace = ThrowableProxyUtil.asString(thrown);
      }
    }
    if (format == Format.JSON) {
      ObjectNode entry =
          JsonNodeFactory.instance
              .objectNode()
              .put("time", time)
              .put("level", event.getLevel().toString())
              .put("logger", logger)
              .put("msg", event.getFormattedMessage());
      entry.setAll(fields);
      return (trace.isEmpty() ? entry : entry.put("stack", trace)) + "\n";
    }
    var line =
        new StringBuilder(
            "%s %s %s - %s"
                .formatted(
                    time,
                    event.getLevel(),
                    logger,
                    String.valueOf(event.getFormattedMessage()).replaceAll("\\p{Cntrl}", " ")));
    fields
        .properties()
        .forEach(
            field -> {
              if (field.getValue().isObject()) {
                field
                    .getValue()
                    .properties()
                    .forEach(
                        entry ->
                            line.append(" " + entry.getKey() + "=" + entry.getValue().asText()));
              } else {
                line.append(" " + field.getKey() + "=" + field.getValue());
              }
            });
    return Excerpt.printable(line + "\n" + trace);
  }

  private static boolean isFailedApiCall(Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
        .limit(20)
        .anyMatch(KubernetesClientException.class::isInstance);
  }
}
