package dev.gputopo.core.capture.nvidiasmi;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.capture.builder.GpuBuilder;
import dev.gputopo.core.capture.builder.TopologyBuilder;
import dev.gputopo.core.capture.paste.Tokenizer;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.text.Plural;
import dev.gputopo.core.topology.NodeTopology;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The output of {@code nvidia-smi nvlink -s}. */
public record NvlinkStatus(List<Block> blocks) implements GpuDetails {
  private static final int INACTIVE = -1;

  /**
   * Matches one item of the output. A blank speed counts as inactive, because a web page hides
   * {@code <inactive>} as if it were a tag.
   */
  private static final Pattern ITEM =
      Pattern.compile(
          """
          GPU\\h++(?<gpu>\\d{1,4}):\\h++(?<name>[^:()\\n]{1,96}+(?:\\([^:()\\n]{1,32}+\\))?)\\h*+\\(UUID
          | Link\\h+(?<link>\\d{1,4}):\\h*+
            (?: (?<speed>\\d{1,4}(?:[.,]\\d{1,6})?)\\h*GB/s
              | <?(?<awake>[Aa]ctive|[Aa]?[Ss]leep)
              | (?<inactive><?[Ii]n[Aa]ctive|(?=\\n))
              | (?<cut>(?:[\\d.,]{1,11}\\h*[GB/]{0,3}|<[a-z]{0,7})?\\s{0,8}\\z))
          | (?<none>all\\h+links\\h+are\\h+in[Aa]ctive|does\\h+not\\h+have\\h+or\\h+support\\h+N[Vv][Ll]ink)
          | (?<mig>not\\h+supported\\h+for\\h+Devices\\h+in\\h+MIG\\h+mode)
          """,
          Pattern.COMMENTS);

  /** What is printed below one GPU's name. */
  private static final class Block {
    final int gpu;
    final String name;
    final int offset;
    final SortedMap<Integer, Integer> speeds = new TreeMap<>();
    boolean saysNone;
    boolean mig;

    Block(int gpu, String name, int offset) {
      this.gpu = gpu;
      this.name = name;
      this.offset = offset;
    }

    boolean isBare() {
      return speeds.isEmpty() && !saysNone && !mig;
    }
  }

  /**
   * Finds each output of {@code nvlink -s}. Other commands print the same GPU names, so a list of
   * names without link lines is skipped.
   */
  public static List<NvlinkStatus> findAll(Tokenizer paste) {
    if (!paste.text().contains("(UUID")) {
      return List.of();
    }
    var runs = new ArrayList<List<Block>>();
    Block block = null;
    for (Matcher item = ITEM.matcher(paste.text()); item.find(); ) {
      if (item.group("gpu") != null) {
        int gpu = Integer.parseInt(item.group("gpu"));
        if (gpu >= NodeTopology.MAX_GPUS) {
          throw paste.errorAtOffset(
              item.start(), "more GPUs than the limit of " + NodeTopology.MAX_GPUS);
        }
        if (block == null || gpu <= block.gpu) {
          runs.add(new ArrayList<>());
        }
        block = new Block(gpu, Excerpt.line(item.group("name")), item.start());
        runs.getLast().add(block);
      } else if (block != null) {
        add(paste, item, block);
      }
    }
    runs.removeIf(run -> run.stream().allMatch(Block::isBare));
    runs.forEach(run -> checkEnd(paste, run));
    return runs.stream().map(NvlinkStatus::new).toList();
  }

  private static void add(Tokenizer paste, Matcher item, Block block) {
    block.saysNone |= item.group("none") != null;
    block.mig |= item.group("mig") != null;
    if (item.group("link") == null) {
      return;
    }
    int link = Integer.parseInt(item.group("link"));
    if (item.group("cut") != null) {
      throw paste.errorAtOffset(
          item.start(),
          "link %d of GPU %d has no whole speed; `nvlink -s` is truncated"
              .formatted(link, block.gpu));
    }
    if (link >= NodeTopology.MAX_LINKS) {
      throw paste.errorAtOffset(
          item.start(), "more links than the limit of " + NodeTopology.MAX_LINKS);
    }
    String gbytes = item.group("speed");
    int speed = item.group("awake") == null ? INACTIVE : GpuBuilder.UNKNOWN_SPEED;
    if (gbytes != null) {
      speed = (int) Math.round(Double.parseDouble(gbytes.replace(',', '.')) * 1000);
    }
    if (block.speeds.put(link, speed) != null) {
      throw paste.errorAtOffset(
          item.start(),
          "GPU %d has link %d twice; the name of the next GPU is missing"
              .formatted(block.gpu, link));
    }
  }

  /** Refuses truncated output, which would otherwise look like inactive links. */
  private static void checkEnd(Tokenizer paste, List<Block> run) {
    Block last = run.getLast();
    int listed = last.speeds.size();
    boolean stopsShort =
        last.speeds.isEmpty() ? last.isBare() : last.speeds.lastKey() == listed - 1;
    int usual =
        run.stream()
            .filter(block -> block.name.equals(last.name))
            .mapToInt(block -> block.speeds.size())
            .max()
            .orElse(0);
    if (stopsShort && listed < usual) {
      throw paste.errorAtOffset(
          last.offset,
          "GPU %d lists %d of %d links; `nvlink -s` is truncated"
              .formatted(last.gpu, listed, usual));
    }
  }

  @Override
  public int gpuCount() {
    return blocks.getLast().gpu + 1;
  }

  @Override
  public void addTo(TopologyBuilder machine) {
    if (gpuCount() > machine.gpus.size()) {
      throw new BadInputException(
          "`nvlink -s` shows GPU %d, but the machine has %s"
              .formatted(gpuCount() - 1, Plural.of(machine.gpus.size(), "GPU")));
    }
    var unlisted = new ArrayList<>(machine.gpus);
    for (Block block : blocks) {
      GpuBuilder gpu = machine.gpus.get(block.gpu);
      gpu.name = block.name;
      gpu.mig |= block.mig;
      if (!block.isBare()) {
        unlisted.removeIf(other -> other.index == gpu.index);
      }
      if (!block.isBare() && !block.mig) {
        List<Integer> active =
            block.speeds.values().stream().filter(speed -> speed != INACTIVE).toList();
        gpu.setNvlinks(active, block.speeds.size() - active.size());
      }
    }
    // Some drivers print nothing for a GPU that has no NVLink.
    for (GpuBuilder gpu : unlisted) {
      if (machine.links != null && machine.linksOf(gpu).isEmpty()) {
        gpu.setNvlinks(List.of(), 0);
      }
    }
  }
}
