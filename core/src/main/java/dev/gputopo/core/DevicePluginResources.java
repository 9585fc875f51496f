package dev.gputopo.core;

import java.util.OptionalInt;
import java.util.regex.Pattern;

/** The extended resources of our device plugin. */
public final class DevicePluginResources {
  public static final String GPU = Keys.PREFIX + "gpu";

  private static final String MESH = Keys.PREFIX + "nvlink-";

  private static final Pattern MESH_SIZE = Pattern.compile("[2-9]|[1-9]\\d{1,2}");

  private DevicePluginResources() {}

  public static String mesh(int gpus) {
    return MESH + gpus;
  }

  /**
   * Returns the number of GPUs in one device of a mesh resource, or empty for any other resource.
   */
  public static OptionalInt meshSize(String resource) {
    String size = resource.startsWith(MESH) ? resource.substring(MESH.length()) : "";
    return MESH_SIZE.matcher(size).matches()
        ? OptionalInt.of(Integer.parseInt(size))
        : OptionalInt.empty();
  }

  public static boolean includes(String resource) {
    return resource.equals(GPU) || meshSize(resource).isPresent();
  }
}
