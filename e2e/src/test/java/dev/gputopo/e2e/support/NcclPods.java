package dev.gputopo.e2e.support;

import static java.util.stream.Collectors.joining;

import dev.gputopo.agent.fake.RealNccl;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Pods on the real kubelet whose ranks run the real NCCL, with this machine's libraries mounted.
 */
public final class NcclPods {
  private NcclPods() {}

  /** The script may start {@code rank ID_FILE RANK RANKS}. The pods of one directory share it. */
  public static PodBuilder running(
      String name, RealNccl nccl, Path directory, int gpus, String script) throws IOException {
    Map<String, String> machine = nccl.on(SampleObjects.topology("rtx3090-two-bridges"), directory);
    String rank =
        "rank() { env %s FAKE_GPU=$2 NCCL_DEBUG=INFO %s/nccl-rank \"$@\"; }\n"
            .formatted(
                machine.entrySet().stream().map(Object::toString).collect(joining(" ")),
                nccl.directory());
    PodBuilder pod =
        ApiTest.asking(KubeletTest.engine(name), "nvidia.com/gpu", gpus)
            .editSpec()
            .editFirstContainer()
            .withCommand("sh", "-c")
            .withArgs(rank + script)
            .endContainer()
            .endSpec();
    mount(pod, directory, nccl.directory(), nccl.library().getParent());
    return pod;
  }

  /**
   * Mounts this machine's glibc and these libraries, a directory to write to, and memory at
   * /dev/shm.
   */
  public static void mount(PodBuilder pod, Path directory, Path... libraries) throws IOException {
    // NCCL 2.32 needs more than a container's 64 MiB for each rank.
    pod.editSpec()
        .addNewVolume()
        .withName("shm")
        .withNewEmptyDir()
        .withMedium("Memory")
        .endEmptyDir()
        .endVolume()
        .editFirstContainer()
        .addNewVolumeMount()
        .withName("shm")
        .withMountPath("/dev/shm")
        .endVolumeMount()
        .endContainer()
        .endSpec();
    List<Path> mounts =
        Stream.concat(
                Stream.of(Path.of("/lib"), Path.of("/lib64"), directory), Stream.of(libraries))
            .toList();
    for (Path path : mounts) {
      String volume = "host-" + mounts.indexOf(path);
      pod.editSpec()
          .addNewVolume()
          .withName(volume)
          .withNewHostPath(path.toRealPath().toString(), "Directory")
          .endVolume()
          .editFirstContainer()
          .addNewVolumeMount()
          .withName(volume)
          .withMountPath(path.toString())
          .withReadOnly(!path.equals(directory))
          .endVolumeMount()
          .endContainer()
          .endSpec();
    }
  }
}
