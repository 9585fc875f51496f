package dev.gputopo.core.tuning;

import dev.gputopo.core.engine.AllReduceFlag;
import dev.gputopo.core.text.Digest;
import java.util.List;
import java.util.regex.Pattern;

/**
 * A variable that is declared when a pod is created, and reads its value from an annotation.
 *
 * @param key the last part of the annotation's name, with at most 11 characters
 */
public record Slot(String variable, String key) {
  public static final Slot P2P_DISABLE = new Slot(Variables.P2P_DISABLE, "p2p-disable");
  public static final Slot P2P_LEVEL = new Slot(Variables.P2P_LEVEL, "p2p-level");
  public static final Slot ALLOCATOR = new Slot(Variables.ALLOCATOR, "allocator");

  /** The engine's last argument refers to this variable, so its value is never empty. */
  public static final Slot ENGINE_FLAG = new Slot(Variables.ENGINE_FLAG, "engine-flag");

  /** The flag or nothing, for a script to expand. */
  public static final Slot SCRIPT_FLAG = new Slot(AllReduceFlag.SCRIPT_VARIABLE, "script-flag");

  public static final Slot MNNVL = new Slot(Variables.MNNVL, "mnnvl");
  public static final Slot CUMEM = new Slot(Variables.CUMEM, "cumem");
  public static final Slot IB_HCA = new Slot(Variables.IB_HCA, "ib-hca");

  /**
   * Names the file that holds the {@link #inFile} variables. It is empty when there are none, so
   * that NCCL reads the user's own file.
   */
  public static final Slot CONF_FILE = hashed(Variables.CONF_FILE);

  /** The last part of the name of the annotation that holds NCCL's configuration file. */
  public static final String FILE_KEY = "nccl-conf";

  /** The slots that have a readable key. Any other variable's key is a hash of its name. */
  public static final List<Slot> NAMED =
      List.of(P2P_DISABLE, P2P_LEVEL, ALLOCATOR, ENGINE_FLAG, SCRIPT_FLAG, MNNVL, CUMEM, IB_HCA);

  private static final List<List<String>> SAME_SETTING =
      List.of(
          Variables.P2P_NAMES,
          Variables.ALLOCATOR_NAMES,
          Variables.FLAG_NAMES,
          Variables.MNNVL_NAMES);

  private static final Pattern HASHED_KEY = Pattern.compile("env-\\p{XDigit}{7}");

  public static Slot of(String variable) {
    return NAMED.stream()
        .filter(slot -> slot.variable().equals(variable))
        .findAny()
        .orElseGet(() -> hashed(variable));
  }

  /**
   * A variable that is a line of NCCL's configuration file. Unlike an entry of {@code env}, it can
   * be left out at binding.
   */
  public static Slot inFile(String variable) {
    return new Slot(variable, FILE_KEY);
  }

  private static Slot hashed(String variable) {
    return new Slot(variable, "env-" + Digest.of(variable, 7));
  }

  public boolean isInFile() {
    return key.equals(FILE_KEY);
  }

  public static boolean isKey(String key) {
    return HASHED_KEY.matcher(key).matches()
        || key.equals(FILE_KEY)
        || NAMED.stream().anyMatch(slot -> slot.key().equals(key));
  }

  /** Returns all variable names that control the same setting as this slot. */
  public List<String> names() {
    for (List<String> names : SAME_SETTING) {
      if (names.contains(variable)) {
        return names;
      }
    }
    return List.of(variable);
  }

  public boolean mustAgreeBetweenRanks() {
    return Variables.mustAgreeBetweenRanks(variable);
  }

  /**
   * Whether the value changes anything. A harmless empty value, {@code NCCL_P2P_DISABLE=0} and the
   * flag's stand-in do not.
   */
  public boolean isInEffect(String value) {
    return !(value.isEmpty() && Variables.mayBeEmpty(variable))
        && !(equals(P2P_DISABLE) && value.equals("0"))
        && !(equals(ENGINE_FLAG) && !value.equals(AllReduceFlag.OPTION));
  }
}
