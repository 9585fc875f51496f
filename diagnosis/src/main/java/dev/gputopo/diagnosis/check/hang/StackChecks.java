package dev.gputopo.diagnosis.check.hang;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hit;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.check.Tally;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.read.log.StackReader;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** Compares the stacks of several ranks. The majority is the reference. */
public final class StackChecks implements Check {
  @Override
  public void run(JobFacts facts, Hits hits) {
    List<StackReader.Stack> stacks = facts.logs().scan().stacks.stacks();
    if (stacks.size() < 2) {
      return;
    }
    Map<String, Long> perFile =
        stacks.stream().collect(groupingBy(StackReader.Stack::source, counting()));
    Function<StackReader.Stack, String> name =
        stack ->
            !stack.pod().isEmpty()
                ? "pod " + stack.pod()
                : (perFile.size() > 1 ? Excerpt.fileStem(stack.source()) + " " : "")
                    .concat(
                        perFile.getOrDefault(stack.source(), 0L) > 1
                            ? "process " + stack.pid()
                            : "")
                    .strip();
    var tally = Tally.of(stacks, StackReader.Stack::place);
    if (tally.agrees()) {
      hits.add("ranks-wait-together", tally.members().firstKey());
      return;
    }
    if (tally.majority().isEmpty()) {
      hits.add("no-majority", tally.describe(name))
          .problemIf(stacks.stream().anyMatch(StackReader.Stack::waits));
      return;
    }
    // The ranks that wait in a collective are held up by those that do not, however many those are.
    String majority = tally.majority().get();
    String usual =
        Stream.concat(requireNonNull(tally.members().get(majority)).stream(), stacks.stream())
            .filter(StackReader.Stack::waits)
            .map(StackReader.Stack::place)
            .findFirst()
            .orElse(majority);
    List<StackReader.Stack> most = requireNonNull(tally.members().get(usual));
    boolean mostWait = most.stream().anyMatch(StackReader.Stack::waits);
    List<StackReader.Stack> outside =
        stacks.stream().filter(stack -> !stack.place().equals(usual) && !stack.waits()).toList();
    Tally.of(outside.isEmpty() ? tally.minority() : outside, StackReader.Stack::place)
        .members()
        .entrySet()
        .stream()
        .limit(8)
        .forEach(
            odd -> {
              Hit hit =
                  hits.about(Excerpt.few(odd.getValue().stream().map(name).toList()))
                      .add(
                          "rank-elsewhere",
                          odd.getKey(),
                          Plural.of(most.size(), "other rank"),
                          usual)
                      .problemIf(mostWait || !outside.isEmpty());
              if (mostWait) {
                hit.asFirstCause();
              }
            });
  }
}
