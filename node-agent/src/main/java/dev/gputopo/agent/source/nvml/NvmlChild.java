package dev.gputopo.agent.source.nvml;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gputopo.agent.ffi.NativeLibrary;
import dev.gputopo.agent.process.JavaChild;
import dev.gputopo.core.capture.facts.FactFile;
import dev.gputopo.core.capture.facts.Facts;
import dev.gputopo.core.capture.facts.NvmlResult;
import dev.gputopo.core.text.Excerpt;
import java.util.List;
import java.util.stream.Stream;

/**
 * The process that opens NVML. It prints each call's name before making the call, and prints the
 * facts at the end.
 */
public final class NvmlChild {
  /** The exit code for a library that cannot be loaded. */
  public static final int NO_LIBRARY = 4;

  /** The branch of the facts that names each GPU. */
  public static final String IDENTITIES = "identity";

  /** The line after the facts. The counters follow it. */
  static final String COUNTERS = "\n# counters\n";

  private static final String CALLING = "calling ";

  private static final String LOADER = "the loader says: ";

  private NvmlChild() {}

  /** The usage and the counters take longer to read, so they are read only on request. */
  public static List<String> command(
      List<String> jvmOptions, String library, boolean withUsage, boolean withCounters) {
    // The JIT compiler is off, as no code runs long enough to gain from it.
    return JavaChild.command(
        Stream.concat(Stream.of("-Xint"), jvmOptions.stream()).toList(),
        NvmlChild.class,
        List.of(library, String.valueOf(withUsage), String.valueOf(withCounters)));
  }

  /** The call that the child was in when its output stopped. */
  public static String lastCall(String output) {
    int start = output.lastIndexOf(CALLING);
    return start < 0 ? "its start" : Excerpt.line(output.substring(start + CALLING.length()));
  }

  /**
   * Why the library did not load, from the output of a child that ended with {@link #NO_LIBRARY}.
   */
  static String loaderError(String output) {
    int start = output.lastIndexOf(LOADER);
    return start < 0 ? "" : Excerpt.line(output.substring(start + LOADER.length()));
  }

  public static void main(String[] args) {
    JavaChild.endWithParent();
    announce("dlopen");
    NativeLibrary library;
    try {
      library = new NativeLibrary(args[0], NvmlResult.FUNCTION_NOT_FOUND);
    } catch (IllegalArgumentException e) {
      System.out.println(LOADER.concat(String.valueOf(e.getMessage())));
      JavaChild.halt(NO_LIBRARY);
      return;
    }
    var scan = new NvmlScan(library);
    Facts facts = scan.run(Boolean.parseBoolean(args[1]), Boolean.parseBoolean(args[2]));
    System.out.println();
    System.out.writeBytes(new FactFile(FactFile.Kind.NVML, facts).toFile().text().getBytes(UTF_8));
    System.out.writeBytes(scan.counters.insert(0, COUNTERS).toString().getBytes(UTF_8));
    JavaChild.halt(0);
  }

  static void announce(String call) {
    System.out.writeBytes(CALLING.concat(call).concat("\n").getBytes(UTF_8));
  }
}
