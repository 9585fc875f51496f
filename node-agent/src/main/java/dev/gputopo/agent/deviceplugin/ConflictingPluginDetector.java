package dev.gputopo.agent.deviceplugin;

import dev.gputopo.agent.kubelet.GpuInventory;
import dev.gputopo.agent.kubelet.KubeletClient;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;

/** Finds another device plugin or DRA driver that would hand out this machine's GPUs. */
record ConflictingPluginDetector(KubeletClient kubelet) {
  /**
   * Detects NVIDIA's device plugin and DRA driver by their sockets. This also works before they
   * register, and when they use our resource name.
   */
  Optional<String> listening() {
    if (anyListens(kubelet.pluginDirectory(), "nvidia-gpu*.sock")) {
      return Optional.of("NVIDIA's device plugin");
    }
    return anyListens(kubelet.registryDirectory(), GpuInventory.NVIDIA_DRA_DRIVER + "*-reg.sock")
        ? Optional.of("NVIDIA's DRA driver")
        : Optional.empty();
  }

  /** Finds any plugin by the devices that it has registered with the kubelet. */
  Optional<String> registered(GpuInventory inventory, Set<String> ourResources) {
    return kubelet.advertised().stream()
        .filter(
            device -> !ourResources.contains(device.kind()) && !inventory.behind(device).isEmpty())
        .map(KubeletClient.DeviceName::kind)
        .sorted()
        .findFirst()
        .map(resource -> "the device plugin of " + resource);
  }

  /**
   * Returns whether any matching socket accepts a connection. It makes no call, as a second
   * ListAndWatch would take health events away from the kubelet's stream.
   */
  private static boolean anyListens(Path directory, String glob) {
    try (DirectoryStream<Path> sockets = Files.newDirectoryStream(directory, glob)) {
      for (Path socket : sockets) {
        if (listens(socket)) {
          return true;
        }
      }
      return false;
    } catch (NoSuchFileException e) {
      return false;
    } catch (IOException e) {
      throw new UncheckedIOException(
          "cannot look for other plugins in " + directory + ": " + e.getMessage(), e);
    }
  }

  /**
   * A process that has ended leaves its socket file behind, but that socket refuses connections.
   */
  private static boolean listens(Path socket) throws IOException {
    try (SocketChannel probe = SocketChannel.open(StandardProtocolFamily.UNIX)) {
      probe.configureBlocking(false);
      probe.connect(UnixDomainSocketAddress.of(socket));
      return true;
    } catch (ConnectException e) {
      return false;
    }
  }
}
