package dev.gputopo.cli.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.Configurator;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.encoder.LayoutWrappingEncoder;
import ch.qos.logback.core.spi.ContextAwareBase;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Configures Logback in code, because its XML reader would slow every start. */
public final class LogSetup extends ContextAwareBase implements Configurator {
  /** The values of {@code --log-level}. */
  public enum Threshold {
    DEBUG,
    INFO,
    WARN,
    ERROR
  }

  /**
   * These loggers are turned off. They repeat, with a stack trace, errors that the operator already
   * logs once.
   */
  private static final List<String> SILENCED =
      List.of(
          "io.fabric8.kubernetes.client.informers.impl.cache.Reflector",
          "io.fabric8.kubernetes.client.dsl.internal.AbstractWatchManager",
          "io.fabric8.kubernetes.client.jdkhttp.JdkWebSocketImpl",
          "io.fabric8.kubernetes.client.extended.leaderelection.LeaderElector",
          "io.javaoperatorsdk.operator.processing.event.source.informer.InformerWrapper");

  /** Sets gputopo's log level. Libraries stay at WARN, unless the threshold is ERROR. */
  public static void use(Threshold threshold) {
    if (LoggerFactory.getILoggerFactory() instanceof LoggerContext loggers) {
      loggers.getLogger("dev.gputopo").setLevel(Level.toLevel(threshold.name()));
      loggers
          .getLogger(Logger.ROOT_LOGGER_NAME)
          .setLevel(threshold == Threshold.ERROR ? Level.ERROR : Level.WARN);
    }
  }

  @Override
  public ExecutionStatus configure(LoggerContext loggers) {
    var encoder = new LayoutWrappingEncoder<ILoggingEvent>();
    encoder.setContext(loggers);
    encoder.setCharset(UTF_8);
    encoder.setLayout(new LogLayout());
    encoder.start();
    var console = new ConsoleAppender<ILoggingEvent>();
    console.setContext(loggers);
    console.setTarget("System.err");
    console.setEncoder(encoder);
    console.addFilter(new RepeatedErrorFilter());
    console.start();
    loggers.getLogger(Logger.ROOT_LOGGER_NAME).addAppender(console);
    loggers.getLogger(Logger.ROOT_LOGGER_NAME).setLevel(Level.WARN);
    loggers.getLogger("dev.gputopo").setLevel(Level.INFO);
    // This logger warns of a beta API version on every start.
    loggers
        .getLogger("io.fabric8.kubernetes.client.dsl.internal.VersionUsageUtils")
        .setLevel(Level.ERROR);
    SILENCED.forEach(name -> loggers.getLogger(name).setLevel(Level.OFF));
    return ExecutionStatus.DO_NOT_INVOKE_NEXT_IF_ANY;
  }
}
