package dev.gputopo.core.tuning;

/**
 * What a policy wants of PyTorch's allocator.
 *
 * @param maxSplitSizeMb 0 leaves the limit out
 */
public record AllocatorChoice(
    AllocatorScope scope, ExpandableSegments expandable, int maxSplitSizeMb) {
  public static final AllocatorChoice DEFAULT =
      new AllocatorChoice(
          AllocatorScope.AUTO, ExpandableSegments.AUTO, AllocatorConf.MAX_SPLIT_SIZE_MB);

  /**
   * Returns the split limit for a container, or 0 for none. The limit slows training, so by default
   * only engines get it.
   */
  public int splitLimit(boolean isEngine) {
    boolean forAll =
        scope == AllocatorScope.ALL
            || (scope == AllocatorScope.AUTO && maxSplitSizeMb != AllocatorConf.MAX_SPLIT_SIZE_MB);
    return isEngine || forAll ? maxSplitSizeMb : 0;
  }
}
