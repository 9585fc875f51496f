package dev.gputopo.cli.log;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import java.util.List;
import org.slf4j.LoggerFactory;

/**
 * Collects what a library's package logs until this is closed. Some failures are reported only in
 * that log.
 */
public final class WarningCapture implements AutoCloseable {
  private final Logger logger;
  private final ListAppender<ILoggingEvent> entries = new ListAppender<>();

  public WarningCapture(String source) {
    logger = (Logger) LoggerFactory.getLogger(source);
    entries.start();
    logger.addAppender(entries);
    logger.setAdditive(false);
  }

  public List<String> messages() {
    return entries.list.stream().map(ILoggingEvent::getFormattedMessage).toList();
  }

  @Override
  public void close() {
    logger.setAdditive(true);
    logger.detachAppender(entries);
  }
}
