package dev.gputopo.operator.mutation.pod;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Set;

/** What a pod has at {@code /dev/shm}. By default its containers share one, of 64 MB. */
public final class SharedMemory {
  public static final String VOLUME = "gputopo-shm";
  public static final String PATH = "/dev/shm";

  /** In many images /run/shm is a link to /dev/shm. */
  private static final Set<String> REPLACING =
      Set.of("/", "/dev", PATH, "/run/shm", "/var/run/shm");

  private SharedMemory() {}

  /**
   * Whether the container has the default {@code /dev/shm}, which a mount, a device or {@code
   * hostIPC} can replace.
   */
  public static boolean isDefault(PodJson pod, ContainerJson container) {
    return !pod.json().at("/spec/hostIPC").asBoolean()
        && container.occupiedPaths().noneMatch(REPLACING::contains);
  }

  /**
   * Returns why one volume cannot replace the default in all the containers that share it, or an
   * empty string if it can.
   */
  static String obstacle(PodJson pod) {
    if (pod.json().at("/spec/volumes").valueStream().anyMatch(SharedMemory::isOurs)) {
      return "it has a volume named " + VOLUME;
    }
    return pod.allContainers()
            .filter(container -> isDefault(pod, container))
            .flatMap(ContainerJson::occupiedPaths)
            .anyMatch(path -> path.startsWith(PATH + "/"))
        ? "it has a mount or a device below " + PATH
        : "";
  }

  static boolean isMounted(PodJson pod) {
    return pod.containers().stream()
        .flatMap(container -> container.json().path("volumeMounts").valueStream())
        .anyMatch(SharedMemory::isOurMount);
  }

  /**
   * Removes gputopo's mounts, and its volume if nothing else mounts it. A later webhook may have
   * mounted its own volume at {@code /dev/shm}, and two mounts at one path are invalid.
   */
  static void remove(PodJson pod) {
    pod.allContainers()
        .forEach(
            container ->
                PodJson.removeItems(container.json(), "volumeMounts", SharedMemory::isOurMount));
    boolean stillMounted =
        pod.allContainers()
            .flatMap(container -> container.json().path("volumeMounts").valueStream())
            .anyMatch(SharedMemory::isOurs);
    if (!stillMounted && pod.json().get("spec") instanceof ObjectNode spec) {
      PodJson.removeItems(spec, "volumes", SharedMemory::isOurs);
    }
  }

  private static boolean isOurMount(JsonNode mount) {
    return isOurs(mount) && mount.path("mountPath").asText().equals(PATH);
  }

  private static boolean isOurs(JsonNode volumeOrMount) {
    return volumeOrMount.path("name").asText().equals(VOLUME);
  }
}
