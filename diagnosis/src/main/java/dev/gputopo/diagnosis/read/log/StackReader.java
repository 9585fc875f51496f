package dev.gputopo.diagnosis.read.log;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.diagnosis.read.Frames;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the main thread of each process in the output of {@code py-spy dump}. */
public final class StackReader implements SectionReader {
  private static final int MAX_STACKS = 16_384;
  private static final Pattern FRAME = Pattern.compile("(\\S{1,200}) \\(([^\\s()]{1,300})\\)$");
  private static final Pattern WAITS =
      Pattern.compile("(?i)distributed_c10d|nccl|c10d|synchronize|_functional_collectives");

  /**
   * Matches frames of the launcher and of the helpers that {@code --subprocesses} also dumps. Those
   * processes are not ranks.
   */
  private static final Pattern NO_RANK =
      Pattern.compile(
          "^_worker_loop |^_invoke_run |resource_tracker|compile_worker|^launch_agent ");

  /**
   * Where one process is.
   *
   * @param place its innermost frame in the user's program
   * @param waits whether it is in a collective, or waits for its GPU
   */
  public record Stack(String source, String pod, String pid, String place, boolean waits) {}

  private final List<Stack> stacks = new ArrayList<>();
  private String pid = "";
  private boolean open;
  private boolean hasMainThread;

  public List<Stack> stacks() {
    return stacks.stream().filter(stack -> !stack.place().isEmpty()).toList();
  }

  @Override
  public List<LineRule> rules() {
    return List.of(
        new LineRule(
            "Process (\\d{1,8}): \\S",
            (_, match) -> {
              pid = match.group(1);
              hasMainThread = false;
            }),
        new LineRule(
            "Thread \\w{1,20} \\((?:idle|active)[+\\w]{0,8}\\)(?:: \"(.{1,80})\")?$",
            (line, match) -> {
              boolean isMain = "MainThread".equals(match.group(1));
              open =
                  (isMain || (match.group(1) == null && !hasMainThread))
                      && stacks.size() < MAX_STACKS;
              if (open) {
                hasMainThread = true;
                stacks.add(new Stack(line.source(), line.origin().pod(), pid, "", false));
              }
            }));
  }

  @Override
  public boolean isOpen() {
    return open;
  }

  @Override
  public void take(LogLine line) {
    Matcher frame = FRAME.matcher(line.text());
    open = frame.find() && line.source().equals(stacks.getLast().source());
    if (open) {
      Stack stack = stacks.removeLast();
      open = !NO_RANK.matcher(frame.group()).find();
      if (open) {
        stacks.add(
            new Stack(
                stack.source(),
                stack.pod(),
                stack.pid(),
                stack.place().isEmpty() && Frames.isUsers(frame.group(2))
                    ? Excerpt.line(frame.group(2))
                    : stack.place(),
                stack.waits() || WAITS.matcher(frame.group()).find()));
      }
    }
  }
}
