package dev.gputopo.diagnosis;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;

/** Writes RAS reports as NCCL does. Rank N is process 100 + N, at the address 10.0.0.N. */
public final class RasSamples {
  private RasSamples() {}

  /**
   * Each communicator is a list of "RANK=STATE". A state is a count of all-reduces, which "b" after
   * it follows with a broadcast and "!" with an error, or else dead, silent or absent.
   */
  public static String json(String... communicators) {
    ObjectNode report =
        JsonNodeFactory.instance
            .objectNode()
            .put("nccl_version", "2.32.3")
            .put("communicators_count", communicators.length);
    for (String members : communicators) {
      List<String> all = List.of(members.split(" ", -1));
      ObjectNode communicator =
          report
              .withArrayProperty("communicators")
              .addObject()
              .put("hash", "0xa" + report.get("communicators").size())
              .put("size", all.size());
      for (int index = 0; index < all.size(); index++) {
        String[] member = all.get(index).split("=", 2);
        String state = member[1];
        boolean answers = Character.isDigit(state.charAt(0));
        int number = Integer.parseInt(member[0]);
        ObjectNode rank =
            communicator
                .withArrayProperty(answers ? "ranks" : "missing_ranks")
                .addObject()
                .put("rank", index)
                .put("host", address(number))
                .put("pid", 100 + number)
                .put("nvml_dev", number % 8);
        ObjectNode status = rank.putObject("status");
        if (answers) {
          status.put("init_state", 0).put("async_error", state.endsWith("!") ? 6 : 0);
          rank.putObject("collective_counts")
              .put("Broadcast", state.endsWith("b") ? 1 : 0)
              .put("Reduce", 0)
              .put("AllGather", 0)
              .put("ReduceScatter", 0)
              .put("AllReduce", Long.parseLong(state.replaceAll("\\D", "")));
        } else {
          status
              .put("unresponsive", !state.equals("absent"))
              .put("considered_dead", state.equals("dead"));
        }
      }
    }
    return report.toPrettyString();
  }

  public static String address(int rank) {
    return "10.0." + rank / 256 + "." + rank % 256;
  }
}
