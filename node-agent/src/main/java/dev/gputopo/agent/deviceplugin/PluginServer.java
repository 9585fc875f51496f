package dev.gputopo.agent.deviceplugin;

import dev.gputopo.agent.kubelet.UnixGrpc;
import dev.gputopo.core.text.Digest;
import dev.gputopo.proto.deviceplugin.RegisterRequest;
import dev.gputopo.proto.deviceplugin.RegistrationGrpc;
import io.grpc.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** One resource's socket, registered with one run of the kubelet. */
final class PluginServer implements AutoCloseable {
  final PluginService service;

  private final Path socket;
  private final Server server;
  private final long opened = System.nanoTime();

  PluginServer(Path directory, String resource, PluginService service) throws IOException {
    this.service = service;
    // The name uses a digest, as a socket's path is limited to about 100 characters and a
    // resource's name can be longer.
    socket = directory.resolve("gputopo-" + Digest.of(resource, 8) + ".sock");
    server = UnixGrpc.serve(socket, service);
    RegisterRequest request =
        RegisterRequest.newBuilder()
            .setVersion("v1beta1")
            .setEndpoint(socket.getFileName().toString())
            .setResourceName(resource)
            .setOptions(service.options())
            .build();
    try {
      var _ =
          UnixGrpc.call(
              directory.resolve("kubelet.sock"),
              channel ->
                  RegistrationGrpc.newBlockingStub(channel)
                      .withDeadlineAfter(UnixGrpc.DEADLINE)
                      .register(request));
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  /**
   * Returns whether the kubelet has dropped this server. A kubelet that restarts ends its watch and
   * deletes the sockets.
   */
  boolean isOrphaned() {
    return !Files.exists(socket)
        || (!service.isWatched() && System.nanoTime() - opened > UnixGrpc.DEADLINE.toNanos());
  }

  /**
   * Stops the server. The kubelet then counts the devices as unhealthy, and leaves their containers
   * running.
   */
  @Override
  public void close() {
    server.shutdownNow();
    var _ = socket.toFile().delete();
  }
}
