package dev.gputopo.diagnosis.check.settings;

import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.Vendor;
import dev.gputopo.core.tuning.Variables;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.Environment;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Finds a variable whose name or value its reader does not understand. */
final class ValueChecks {
  private static final List<String> LEVEL_NAMES =
      List.of(Variables.P2P_LEVEL, "NCCL_NET_GDR_LEVEL");
  private static final String LEVELS = "LOC|NVL|XGMI|NVB|C2C|PIX|PXB|P2C|PXN|PHB|SYS|-?\\d+";
  private static final Pattern NUMBER = Pattern.compile("\\s*[-+]?\\d");
  private static final Pattern BAD_ALLOCATOR_ITEM =
      Pattern.compile(
          "expandable_segments(?!:(?:True|False)(?:,|$))[^,]{0,20}"
              + "|max_split_size_mb(?:[^:][^,]{0,20}|:1?\\d(?:,|$))");

  private ValueChecks() {}

  static void run(String name, String value, Optional<Vendor> vendor, Hits hits) {
    hits.addIf(name.equals("VLLM_DISABLE_CUSTOM_ALL_REDUCE"), "no-such-variable");
    NcclVariables.intended(name)
        .ifPresent(intended -> hits.add("misspelt-variable", name, intended));
    if (!Environment.isLiteral(value)) {
      return;
    }
    String setting = name + "=" + Excerpt.of(value);
    boolean amd = vendor.equals(Optional.of(Vendor.AMD));
    if (NcclVariables.isInteger(name) && !NUMBER.matcher(value).lookingAt()) {
      hits.add(
              name.matches(".*_(?:EN|DIS)ABLE") ? "misread-value.switch" : "misread-value", setting)
          .problemIf(!value.matches("(?i)false|no|off"));
    } else if (LEVEL_NAMES.contains(name)) {
      hits.addIf(!value.matches(LEVELS), "misread-value.level", setting);
      hits.addIf(
          vendor.isPresent() && value.equals(amd ? "NVL" : "XGMI"),
          "misread-value.vendor",
          amd ? "RCCL" : "NCCL",
          setting,
          amd ? "XGMI" : "NVL");
    } else if (Variables.ALLOCATOR_NAMES.contains(name)) {
      BAD_ALLOCATOR_ITEM
          .matcher(value.replaceAll("\\s", ""))
          .results()
          .findFirst()
          .ifPresent(item -> hits.add("misread-value.allocator", Excerpt.of(item.group()), name));
    }
  }
}
