package dev.gputopo.agent.process;

import dev.gputopo.core.capture.facts.Facts;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A child process that runs one class of ours. Its class path has only this module and core,
 * without third-party libraries.
 */
public final class JavaChild {
  /** These variables would give the child our heap size, or a debugger's port. */
  private static final Set<String> JVM_OPTIONS =
      Set.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS");

  private JavaChild() {}

  public static ChildRunner runner(Map<String, String> environment, Duration timeout) {
    return new ChildRunner(environment(environment), timeout);
  }

  /** Our environment, without the JVM options that are meant for this process. */
  public static Map<String, String> environment(Map<String, String> inherited) {
    var variables = new HashMap<>(inherited);
    variables.keySet().removeAll(JVM_OPTIONS);
    return variables;
  }

  /**
   * Returns the command line of a JVM that starts quickly, and leaves no dump behind when a library
   * crashes it.
   */
  public static List<String> command(Class<?> main, List<String> arguments) {
    return command(List.of(), main, arguments);
  }

  public static List<String> command(
      List<String> jvmOptions, Class<?> main, List<String> arguments) {
    List<String> java =
        List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "--enable-native-access=ALL-UNNAMED",
            "-Xmx64m",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-XX:-UsePerfData",
            "-XX:+SuppressFatalErrorMessage",
            "-XX:-CreateCoredumpOnCrash",
            "-cp",
            location(main) + File.pathSeparator + location(Facts.class));
    return Stream.of(java, jvmOptions, List.of(main.getName()), arguments)
        .flatMap(List::stream)
        .toList();
  }

  /**
   * Makes the calling child exit when its standard input closes. The pipe closes even when the
   * parent is killed, and an orphan would hold the driver open.
   */
  public static void endWithParent() {
    Watcher.THREAD.start();
  }

  /**
   * Ends the calling child without running exit handlers, as the native library's handlers could
   * hang.
   */
  public static void halt(int code) {
    System.out.flush();
    // The JVM would wait 300 ms for a thread that is in a system call.
    Watcher.THREAD.interrupt();
    Runtime.getRuntime().halt(code);
  }

  private static final class Watcher implements Runnable {
    static final Thread THREAD = Thread.ofPlatform().daemon().unstarted(new Watcher());

    @Override
    public void run() {
      try (FileChannel in = new FileInputStream(FileDescriptor.in).getChannel()) {
        while (in.read(ByteBuffer.allocate(1)) >= 0) {
          /* Nothing is ever sent. */
        }
      } catch (ClosedByInterruptException e) {
        return;
      } catch (IOException e) {
        System.err.println(e);
      }
      Runtime.getRuntime().halt(1);
    }
  }

  static Path location(Class<?> type) {
    return Path.of(URI.create(type.getProtectionDomain().getCodeSource().getLocation().toString()));
  }
}
