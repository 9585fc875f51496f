package dev.gputopo.core.capture.report;

import dev.gputopo.core.capture.builder.TopologyBuilder;
import dev.gputopo.core.capture.paste.Tokenizer;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.Vendor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The GPU models that PyTorch's and vLLM's {@code collect_env}, or SGLang's {@code check_env},
 * print.
 *
 * @param names by index. Under ROCm, {@code collect_env} prints one name and no index, which is
 *     kept under {@link #EVERY_GPU}
 */
public record GpuModels(SortedMap<Integer, String> names) {
  private static final int EVERY_GPU = -1;

  /** A list longer than this is not one machine's. */
  private static final int MAX_LIST_LENGTH = 16_384;

  private static final Pattern HEADING =
      Pattern.compile(
          "GPU\\h+models\\h+and\\h+configuration\\h*:|(?:CUDA|ROCM)\\h+available\\h*:\\h*True");

  /** A name ends with its line, or where the next field starts if the line ends were lost. */
  private static final String NAME =
      "([A-Za-z][^\\n"
          + "|`]{1,95}?)(?=\\h*(?:[\\n"
          + "|`]|\\z|\\(UUID|GPU\\h+\\d[\\d,]{0,400}(?::|\\h+Compute)|Nvidia\\h+driver))";

  /** The gap before an entry has room for quote marks, a log's prefix, or MIG devices. */
  private static final Pattern ENTRY =
      Pattern.compile("(?s:.){0,200}?\\bGPU\\h+(\\d{1,3}(?:,\\d{1,3}){0,127}):\\h*" + NAME);

  private static final Pattern AMD_NAME = Pattern.compile("\\h*(?=AMD|Radeon|Instinct)" + NAME);

  public static List<GpuModels> findAll(Tokenizer paste) {
    String text = paste.text();
    var found = new ArrayList<GpuModels>();
    for (Matcher heading = HEADING.matcher(text); found.isEmpty() && heading.find(); ) {
      int end = Math.min(text.length(), heading.end() + MAX_LIST_LENGTH);
      var names = new TreeMap<Integer, String>();
      Matcher single = AMD_NAME.matcher(text).region(heading.end(), end);
      if (single.lookingAt()) {
        names.put(EVERY_GPU, Excerpt.line(single.group(1)));
      } else {
        readEntries(ENTRY.matcher(text), heading.end(), end, names);
      }
      if (!names.isEmpty() && names.lastKey() < names.size()) {
        found.add(new GpuModels(names));
      }
    }
    return found;
  }

  private static void readEntries(
      Matcher entry, int start, int end, TreeMap<Integer, String> names) {
    for (int at = start; entry.region(at, end).lookingAt(); at = entry.end()) {
      for (String index : entry.group(1).split(",", -1)) {
        if (names.size() == NodeTopology.MAX_GPUS
            || names.putIfAbsent(Integer.valueOf(index), Excerpt.line(entry.group(2))) != null) {
          return;
        }
      }
    }
  }

  /**
   * Returns a machine with these GPUs and unknown links, or empty if the number of GPUs is not
   * known.
   */
  public Optional<TopologyBuilder> toBuilder() {
    return names.containsKey(EVERY_GPU)
        ? Optional.empty()
        : Optional.of(new TopologyBuilder(vendor(), names.size()));
  }

  /**
   * Names the GPUs that have no name yet. SGLang lists only the visible GPUs, so a list of another
   * length is not used.
   */
  public void addTo(TopologyBuilder machine) {
    if (machine.vendor == vendor()
        && (names.containsKey(EVERY_GPU) || names.size() == machine.gpus.size())) {
      machine.gpus.stream()
          .filter(gpu -> gpu.name == null)
          .forEach(gpu -> gpu.name = names.getOrDefault(gpu.index, names.get(EVERY_GPU)));
    }
  }

  private Vendor vendor() {
    return names.firstEntry().getValue().matches("(?:AMD|Radeon|Instinct).*")
        ? Vendor.AMD
        : Vendor.NVIDIA;
  }
}
