package dev.gputopo.agent.probe.child;

import dev.gputopo.agent.ffi.NativeLibrary;
import dev.gputopo.core.topology.Vendor;
import java.io.File;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The file of CUDA's driver API or of HIP, as the parent hands it to a child.
 *
 * @param preloads libraries that CUDA or NCCL open by name. The loader does not search a driver's
 *     own directory, so they are loaded by path first.
 */
public record RuntimeLibrary(Vendor vendor, String file, List<String> preloads) {
  /**
   * The prefix of the failure message of a child that could not load a library. The loader's reason
   * follows.
   */
  public static final String NOT_LOADED = "cannot be loaded: ";

  List<String> arguments() {
    return List.of(vendor.name(), file, String.join(File.pathSeparator, preloads));
  }

  static RuntimeLibrary parse(Iterator<String> arguments) {
    return new RuntimeLibrary(
        Vendor.valueOf(arguments.next()),
        arguments.next(),
        Stream.of(arguments.next().split(File.pathSeparator, -1))
            .filter(path -> !path.isEmpty())
            .toList());
  }

  GpuRuntime load() {
    for (String preload : preloads) {
      try {
        var _ = new NativeLibrary(preload, GpuRuntime.MISSING);
      } catch (IllegalArgumentException e) {
        System.out.println("going on without " + preload);
      }
    }
    return open(() -> vendor == Vendor.NVIDIA ? new Cuda(file) : new Hip(file));
  }

  static <T> T open(Supplier<T> library) {
    try {
      return library.get();
    } catch (IllegalArgumentException e) {
      throw new UnsatisfiedLinkError(NOT_LOADED + e.getMessage());
    }
  }
}
