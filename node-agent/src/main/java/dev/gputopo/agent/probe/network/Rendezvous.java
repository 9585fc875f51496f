package dev.gputopo.agent.probe.network;

import dev.gputopo.agent.probe.nccl.Timeouts;
import dev.gputopo.core.BadInputException;
import java.net.InetSocketAddress;

/**
 * Where the nodes of one test meet.
 *
 * @param address the address of node 0
 * @param token a secret that all the nodes have
 */
public record Rendezvous(InetSocketAddress address, int nodes, String token, Timeouts timeouts) {
  public static final int DEFAULT_PORT = 29_777;
  public static final int MAX_NODES = 4096;
  public static final String TOKEN_VARIABLE = "GPUTOPO_PROBE_TOKEN";

  public Rendezvous {
    if (token.isBlank() || token.length() > 256) {
      throw new BadInputException(
          "set "
              + TOKEN_VARIABLE
              + " to the same secret on every node, of up to 256 characters, such as the output of"
              + " `openssl rand -hex 16`");
    }
  }

  /** Resolves node 0's host name again, as the name may not have existed at the last try. */
  InetSocketAddress resolved() {
    return new InetSocketAddress(address.getHostString(), address.getPort());
  }

  @Override
  public String toString() {
    return address.getHostString() + ":" + address.getPort();
  }
}
