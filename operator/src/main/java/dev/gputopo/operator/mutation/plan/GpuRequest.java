package dev.gputopo.operator.mutation.plan;

import dev.gputopo.core.DevicePluginResources;
import dev.gputopo.core.topology.Vendor;
import dev.gputopo.operator.model.ContainerModel;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.policy.Policy;
import java.util.EnumSet;
import java.util.OptionalInt;
import java.util.Set;

/**
 * The whole GPUs that a container asks for, as one policy counts them.
 *
 * @param oneMesh whether they are a single mesh of our device plugin, and nothing else
 * @param onlyDra whether no device plugin or runtime hook takes part in handing them out
 */
public record GpuRequest(
    int least, int most, Set<Vendor> vendors, boolean oneMesh, boolean onlyDra) {
  public static GpuRequest of(ContainerModel container, Policy policy) {
    long least = 0;
    long most = 0;
    var vendors = EnumSet.noneOf(Vendor.class);
    int meshSize = 0;
    boolean onlyDra = true;
    for (ContainerModel.DeviceRequest request : container.allDevices().toList()) {
      boolean dra = request.source() == ContainerModel.Source.DRA;
      if (dra ? policy.deviceClasses().contains(request.name()) : policy.counts(request.name())) {
        OptionalInt perDevice = DevicePluginResources.meshSize(request.name());
        least += (long) request.least() * perDevice.orElse(1);
        most += (long) request.most() * perDevice.orElse(1);
        vendors.addAll(Policy.vendorsOf(request.name()));
        meshSize = perDevice.orElse(meshSize);
        onlyDra &= dra;
      }
    }
    return new GpuRequest(
        Math.clamp(least, 0, Integer.MAX_VALUE),
        Math.clamp(most, 0, Integer.MAX_VALUE),
        vendors,
        meshSize > 0 && most == meshSize,
        onlyDra);
  }

  /**
   * Returns the container's GPU count on the node. If the scheduler has a choice, this is the most
   * that it could give there.
   */
  int on(NodeInfo node) {
    return Math.clamp(node.gpus(), Math.min(Math.max(least, 1), most), most);
  }

  boolean mayFit(NodeInfo node) {
    return node.gpus() >= least
        && !node.shape().isOfAnotherVendor(vendors)
        && (!oneMesh || node.shape().graph().meshSize() >= least);
  }
}
