package dev.gputopo.agent.probe.network;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.gputopo.agent.probe.nccl.NodeRanks;
import dev.gputopo.core.BadInputException;
import dev.gputopo.core.network.NetworkNode;
import dev.gputopo.core.probe.Verdict;

/**
 * A message between node 0 and another node. Messages are only data, and nothing in them is
 * executed.
 */
@JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME)
@JsonSubTypes({
  @JsonSubTypes.Type(Message.Hello.class),
  @JsonSubTypes.Type(Message.Refused.class),
  @JsonSubTypes.Type(Message.Ping.class),
  @JsonSubTypes.Type(Message.Start.class),
  @JsonSubTypes.Type(Message.Id.class),
  @JsonSubTypes.Type(Message.Cancel.class),
  @JsonSubTypes.Type(Message.Finished.class),
  @JsonSubTypes.Type(Message.Done.class)
})
sealed interface Message {
  /**
   * A node's first message.
   *
   * @param problem why it cannot take part, or empty
   */
  record Hello(String token, int nodes, int rank, NetworkNode node, String problem)
      implements Message {}

  record Refused(String why) implements Message {}

  /**
   * Each side sends this after a second without a message, so that silence means that the other
   * side is gone.
   */
  record Ping() implements Message {}

  record Start(NodeRanks.Task task) implements Message {}

  /** NCCL's ID of a communicator, which goes from its first node to the others. */
  record Id(String hex) implements Message {
    public Id {
      if (!hex.matches("[0-9a-f]{256}")) {
        throw new BadInputException("a communicator's ID is malformed");
      }
    }
  }

  /** Another node of the run has failed, so waiting for it is of no use. */
  record Cancel() implements Message {}

  /** The one answer to each {@link Start}. */
  record Finished(NodeRanks.Result result) implements Message {}

  record Done(Verdict verdict) implements Message {}
}
