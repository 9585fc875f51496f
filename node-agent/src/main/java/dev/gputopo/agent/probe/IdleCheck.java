package dev.gputopo.agent.probe;

import static java.util.stream.Collectors.joining;

import dev.gputopo.agent.kubelet.GpuInventory;
import dev.gputopo.agent.kubelet.KubeletClient;
import dev.gputopo.agent.scan.Scan;
import dev.gputopo.agent.source.GpuIdentity;
import dev.gputopo.agent.source.HostRoot;
import dev.gputopo.core.capture.facts.Facts;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.Gpu;
import dev.gputopo.core.topology.Vendor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;

/**
 * Refuses GPUs that are in use, and those that cannot be shown to be idle.
 *
 * @param onANode whether a kubelet is known to run here, so that a missing socket proves nothing
 */
public record IdleCheck(HostRoot host, KubeletClient kubelet, boolean onANode, int maxBusyPercent) {
  private static final String FIRST_PID_NAMESPACE = "pid:[4026531836]";

  /** A GPU that uses no more memory than this is idle, as any CUDA context takes more. */
  private static final int IDLE_MIB = 64;

  /** Throws if a pod or a process holds one of the GPUs. The scan must have asked for usage. */
  void refuseHolders(Scan scan, List<Gpu> gpus) {
    refuseAllocated(scan, gpus);
    if (scan.capture().topology().vendor() == Vendor.AMD) {
      refuse(kfdHolders(), "the GPUs are");
      return;
    }
    for (Gpu gpu : gpus) {
      Facts usage = usage(scan, gpu);
      if (!usage.is("listed", 1)) {
        throw unknown("NVML does not list the processes on GPU" + gpu.index());
      }
      refuse(usage.at("process").values().keySet(), "GPU" + gpu.index() + " is");
      // The driver may hide the processes of other containers, but not the memory that they take.
      if (!seesEveryProcess()
          && usage.number("usedMib").filter(used -> used <= IDLE_MIB).isEmpty()) {
        throw unknown(
            "GPU%d may be held by a process outside this container; share the host's PIDs"
                .formatted(gpu.index()));
      }
    }
  }

  void refuseLoad(Scan scan, List<Gpu> gpus) {
    for (Gpu gpu : gpus) {
      Facts usage = usage(scan, gpu);
      if (scan.capture().topology().vendor() == Vendor.AMD) {
        usage.put(
            "busyPercent",
            HostRoot.read(
                host.resolve("/sys/bus/pci/devices/" + gpu.busId() + "/gpu_busy_percent")));
      }
      int busy =
          usage
              .within("busyPercent", 0, 100)
              .orElseThrow(
                  () -> unknown("the driver does not give the utilisation of GPU" + gpu.index()));
      if (busy > maxBusyPercent) {
        throw new GpuBusyException(
            "GPU%d is %d%% busy, over the limit of %d%%"
                .formatted(gpu.index(), busy, maxBusyPercent));
      }
    }
  }

  /**
   * Throws if the kubelet has given one of the GPUs to a pod. The kubelet allocates a pod's GPUs
   * before any process of the pod holds them.
   */
  void refuseAllocated(Scan scan, List<Gpu> gpus) {
    if (!onANode && Files.notExists(kubelet.podResourcesSocket())) {
      return;
    }
    var holders = new ArrayList<KubeletClient.Holder>();
    try {
      holders.addAll(kubelet.containers());
    } catch (RuntimeException e) {
      throw unknown("the kubelet does not answer at " + kubelet.podResourcesSocket());
    }
    try {
      holders.addAll(new InitContainerDevices(host, kubelet).holders(List.copyOf(holders)));
    } catch (IOException e) {
      throw unknown(
          "the kubelet's checkpoint cannot be read ("
              + Excerpt.line(String.valueOf(e.getMessage()))
              + ")");
    }
    var inventory = new GpuInventory(scan.capture().topology(), scan.identities());
    for (KubeletClient.Holder holder : holders) {
      for (KubeletClient.DeviceName device : holder.devices()) {
        List<GpuIdentity> known = inventory.behind(device);
        // A MIG slice, or a device of AMD's plugin, may be on any GPU.
        if (known.isEmpty()
            ? device
                .kind()
                .matches(".*(nvidia|amd)\\.com/(gpu|mig-|[a-z]px_).*|gpu\\.(nvidia|amd)\\.com")
            : known.stream()
                .anyMatch(held -> gpus.stream().anyMatch(gpu -> gpu.index() == held.index()))) {
          throw new GpuBusyException(
              "the kubelet has given %s to the pod %s"
                  .formatted(
                      known.isEmpty() ? "a GPU" : "GPU" + known.getFirst().index(),
                      holder.namespace().isEmpty()
                          ? holder.pod()
                          : holder.namespace() + "/" + holder.pod()));
        }
      }
    }
  }

  private static Facts usage(Scan scan, Gpu gpu) {
    return scan.identities().stream()
        .filter(identity -> identity.index() == gpu.index())
        .map(GpuIdentity::usage)
        .findAny()
        .orElseGet(Facts::new);
  }

  /**
   * Returns the IDs of the processes that use AMD's GPUs. The driver's own list shows the processes
   * of all users and containers. Without that list, the open files of each process are searched.
   */
  private Collection<String> kfdHolders() {
    Path listed = host.resolve("/sys/class/kfd/kfd/proc");
    try {
      if (Files.isDirectory(listed)) {
        return HostRoot.list(listed);
      }
      if (!seesEveryProcess()) {
        throw unknown("processes outside this container cannot be seen; share the host's PIDs");
      }
      var holders = new ArrayList<String>();
      for (String pid :
          HostRoot.list(host.resolve("/proc")).stream()
              .filter(name -> name.matches("\\d+"))
              .toList()) {
        Path open = host.resolve("/proc/" + pid + "/fd");
        if (HostRoot.list(open).stream()
            .anyMatch(number -> target(open.resolve(number)).equals("/dev/kfd"))) {
          holders.add(pid);
        }
      }
      return holders;
    } catch (IOException e) {
      throw unknown("the holders of /dev/kfd cannot be listed (" + e.getMessage() + ")");
    }
  }

  private boolean seesEveryProcess() {
    return Set.of(FIRST_PID_NAMESPACE, "").contains(target(host.resolve("/proc/self/ns/pid")));
  }

  private void refuse(Collection<String> pids, String subject) {
    if (!pids.isEmpty()) {
      throw new GpuBusyException(
          subject
              + " held by "
              + pids.stream()
                  .limit(5)
                  .map(
                      pid ->
                          "process "
                              + pid
                              + HostRoot.read(host.resolve("/proc/" + pid + "/comm"))
                                  .map(name -> " (" + Excerpt.line(name) + ")")
                                  .orElse(""))
                  .collect(joining(", ")));
    }
  }

  private static String target(Path link) {
    try {
      return Files.readSymbolicLink(link).toString();
    } catch (IOException e) {
      return "";
    }
  }

  private static GpuBusyException unknown(String why) {
    return new GpuBusyException("cannot tell whether the GPUs are idle: " + why);
  }
}
