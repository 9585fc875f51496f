package dev.gputopo.e2e.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.BufferedOutputStream;
import java.io.BufferedReader;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.FutureTask;

/**
 * Stands before a real API server, and answers for kubelets that do not exist: each pod has one
 * log, and a RAS service behind its port-forward.
 */
final class KubeletStandIn implements AutoCloseable {
  private static final String WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";

  private final ServerSocket server = new ServerSocket(0, 128, InetAddress.getLoopbackAddress());
  private final KubernetesClient real;
  private final String log;
  private final String rasReport;

  KubeletStandIn(KubernetesClient real, String log, String rasReport) throws IOException {
    this.real = real;
    this.log = log;
    this.rasReport = rasReport;
    Thread.ofPlatform()
        .daemon()
        .start(
            new FutureTask<>(
                () -> {
                  while (true) {
                    Socket socket = server.accept();
                    Thread.ofPlatform().daemon().start(new FutureTask<>(() -> serve(socket)));
                  }
                }));
  }

  Path kubeconfig(Path file) throws IOException {
    return Files.writeString(
        file,
        "---\n{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}], users: [{name: u, user: {token: t}}], clusters: [{name: c, cluster: {server: 'http://127.0.0.1:%d'}}]}"
            .formatted(server.getLocalPort()));
  }

  @Override
  public void close() throws IOException {
    server.close();
  }

  private Void serve(Socket socket) throws Exception {
    try (socket) {
      var in = new DataInputStream(socket.getInputStream());
      var out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
      // The client sends nothing after its request until it has the answer.
      List<String> head =
          new BufferedReader(new InputStreamReader(in, UTF_8))
              .lines()
              .takeWhile(line -> !line.isEmpty())
              .toList();
      String path = head.getFirst().split(" ", -1)[1];
      if (path.contains("/portforward")) {
        String key =
            head.stream()
                .filter(line -> line.toLowerCase(Locale.ROOT).startsWith("sec-websocket-key"))
                .findFirst()
                .orElseThrow()
                .split(" ", -1)[1];
        out.writeBytes(
            "HTTP/1.1 101 \r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Protocol: v4.channel.k8s.io\r\nSec-WebSocket-Accept: %s\r\n\r\n"
                .formatted(
                    Base64.getEncoder()
                        .encodeToString(
                            MessageDigest.getInstance("SHA-1")
                                .digest((key + WEBSOCKET_GUID).getBytes(UTF_8)))));
        answerAsRas(in, out);
      } else {
        String body = path.contains("/log?") ? tail(path) : real.raw(path);
        byte[] bytes = requireNonNullElse(body, "").getBytes(UTF_8);
        out.writeBytes(
            "HTTP/1.1 %d \r\nConnection: close\r\nContent-Length: %d\r\n\r\n"
                .formatted(body == null ? 404 : 200, bytes.length));
        out.write(bytes);
      }
      out.flush();
    }
    return null;
  }

  private String tail(String path) {
    List<String> lines = log.lines().toList();
    int count =
        path.contains("tailLines=")
            ? Integer.parseInt(path.replaceFirst(".*tailLines=(\\d+).*", "$1"))
            : lines.size();
    return String.join("\n", lines.subList(Math.max(0, lines.size() - count), lines.size())) + "\n";
  }

  private void answerAsRas(DataInputStream in, DataOutputStream out) throws IOException {
    // The data channel and the error channel each start with the port's two bytes.
    frame(out, "\0pp");
    frame(out, "\1pp");
    for (String reply :
        List.of("SERVER PROTOCOL 2\n", "ERROR: Invalid event group\n", "OK\n", rasReport)) {
      // A command is one short frame, with a mask of four bytes.
      in.skipNBytes((in.readUnsignedShort() & 0x7f) + 4);
      for (int at = 0; at < reply.length(); at += 32_768) {
        frame(out, "\0" + reply.substring(at, Math.min(reply.length(), at + 32_768)));
      }
    }
    out.write(new byte[] {(byte) 0x88, 2, 3, (byte) 0xe8});
    out.flush();
    in.skipNBytes(2);
  }

  private static void frame(DataOutputStream out, String payload) throws IOException {
    out.write(0x82);
    out.write(Math.min(payload.length(), 126));
    if (payload.length() >= 126) {
      out.writeShort(payload.length());
    }
    out.writeBytes(payload);
    out.flush();
  }
}
