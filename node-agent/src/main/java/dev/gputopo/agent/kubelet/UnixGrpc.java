package dev.gputopo.agent.kubelet;

import io.grpc.BindableService;
import io.grpc.InsecureChannelCredentials;
import io.grpc.InsecureServerCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioDomainSocketChannel;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.Function;

/**
 * gRPC over the JDK's Unix sockets. Netty's native transport would have to be unpacked into a
 * writable directory.
 */
public final class UnixGrpc {
  public static final Duration DEADLINE = Duration.ofSeconds(5);

  private static final int MAX_ANSWER_BYTES = 16 << 20;
  private static final EventLoopGroup LOOP =
      new MultiThreadIoEventLoopGroup(
          1, Thread.ofPlatform().daemon().name("grpc").factory(), NioIoHandler.newFactory());
  private static final Executor CALLS = Executors.newVirtualThreadPerTaskExecutor();

  private UnixGrpc() {}

  /** Makes the call on a new connection, as a restarted kubelet has a new socket. */
  public static <T> T call(Path socket, Function<ManagedChannel, T> call) {
    ManagedChannel channel = open(socket);
    try {
      return call.apply(channel);
    } finally {
      channel.shutdownNow();
    }
  }

  public static ManagedChannel open(Path socket) {
    return NettyChannelBuilder.forAddress(
            UnixDomainSocketAddress.of(socket), InsecureChannelCredentials.create())
        .channelType(NioDomainSocketChannel.class, UnixDomainSocketAddress.class)
        .eventLoopGroup(LOOP)
        .executor(CALLS)
        .withOption(ChannelOption.SO_KEEPALIVE, null)
        .overrideAuthority("localhost")
        .maxInboundMessageSize(MAX_ANSWER_BYTES)
        .build();
  }

  public static Server serve(Path socket, BindableService service) throws IOException {
    Files.deleteIfExists(socket);
    return NettyServerBuilder.forAddress(
            UnixDomainSocketAddress.of(socket), InsecureServerCredentials.create())
        .channelType(NioServerDomainSocketChannel.class)
        .bossEventLoopGroup(LOOP)
        .workerEventLoopGroup(LOOP)
        .executor(CALLS)
        .withChildOption(ChannelOption.SO_KEEPALIVE, null)
        .addService(service)
        .build()
        .start();
  }
}
