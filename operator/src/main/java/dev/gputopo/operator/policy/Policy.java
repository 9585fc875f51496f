package dev.gputopo.operator.policy;

import static java.util.Objects.requireNonNullElse;

import dev.gputopo.core.DevicePluginResources;
import dev.gputopo.core.text.Excerpt;
import dev.gputopo.core.topology.Vendor;
import dev.gputopo.core.tuning.AllocatorChoice;
import dev.gputopo.core.tuning.AllocatorConf;
import dev.gputopo.core.tuning.AllocatorScope;
import dev.gputopo.core.tuning.Mnnvl;
import dev.gputopo.core.tuning.Mode;
import dev.gputopo.core.tuning.ModeChoice;
import dev.gputopo.core.tuning.NodeShape;
import dev.gputopo.core.tuning.Profile;
import dev.gputopo.core.tuning.Slot;
import dev.gputopo.core.tuning.TuningRules;
import dev.gputopo.core.tuning.rule.PolicyVariable;
import dev.gputopo.core.tuning.rule.TuningOptions;
import dev.gputopo.core.tuning.rule.UserVariables;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.api.v1alpha1.NodePool;
import dev.gputopo.operator.api.v1alpha1.PolicySpec;
import dev.gputopo.operator.api.v1alpha1.ProfileValues;
import dev.gputopo.operator.api.v1alpha1.Selector;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A valid policy with its defaults filled in, also for fields that an older CRD in the cluster
 * lacks.
 */
public record Policy(String name, PolicySpec spec, TuningOptions options) {
  public static final String TRUST_HINT =
      "set pcieP2P: Reported in the policy to use it, or turn the probes on to verify it";

  /** The highest priority wins, then the first by name. */
  public static final Comparator<Policy> PRECEDENCE =
      Comparator.comparingInt((Policy policy) -> policy.spec().priority())
          .reversed()
          .thenComparing(Policy::name);

  private static final Pattern PART_OF_A_GPU = Pattern.compile("mig\\..*|.*/mig-.*|.*\\.shared");

  public Policy(String name, PolicySpec spec) {
    this(name, spec, optionsOf(spec));
  }

  public static Policy of(GpuTopologyPolicy stored) {
    return new Policy(stored.getMetadata().getName(), stored.getSpec());
  }

  /**
   * Returns the vendors whose GPUs a resource or device class may stand for. A name that mentions
   * no vendor may stand for any.
   */
  public static Set<Vendor> vendorsOf(String name) {
    if (DevicePluginResources.includes(name)) {
      return Set.of(Vendor.NVIDIA);
    }
    Set<Vendor> named =
        Stream.of(Vendor.values())
            .filter(vendor -> name.contains(vendor.text() + ".com"))
            .collect(Collectors.toSet());
    return named.isEmpty() ? Set.of(Vendor.values()) : named;
  }

  /** The namespace is looked up only for a policy that asks about it. */
  public boolean selects(
      Map<String, String> podLabels, Supplier<Map<String, String>> namespaceLabels) {
    Selector namespaces = spec.namespaceSelector();
    return spec.podSelector().matches(podLabels)
        && (namespaces.isEmpty() || namespaces.matches(namespaceLabels.get()));
  }

  public boolean selectsEveryPod() {
    return spec.podSelector().isEmpty() && spec.namespaceSelector().isEmpty();
  }

  /** Whether this policy wins every pod that the other one selects and could tune. */
  public boolean shadows(Policy other) {
    return PRECEDENCE.compare(this, other) < 0
        && spec.podSelector().covers(other.spec.podSelector())
        && spec.namespaceSelector().covers(other.spec.namespaceSelector())
        && resourceNames().containsAll(other.resourceNames())
        && deviceClasses().containsAll(other.deviceClasses());
  }

  /**
   * Returns a sentence if this policy only audits, and wins some of the pods that an enforcing one
   * would tune.
   */
  public Optional<String> takesPodsToAudit(Collection<Policy> all) {
    Predicate<Policy> getsPods =
        policy -> all.stream().noneMatch(other -> !other.audits() && other.shadows(policy));
    List<String> losers =
        all.stream()
            .filter(
                other ->
                    audits()
                        && !other.audits()
                        && PRECEDENCE.compare(this, other) < 0
                        && spec.podSelector().overlaps(other.spec.podSelector())
                        && spec.namespaceSelector().overlaps(other.spec.namespaceSelector())
                        && !(Collections.disjoint(resourceNames(), other.resourceNames())
                            && Collections.disjoint(deviceClasses(), other.deviceClasses()))
                        && getsPods.test(other)
                        && getsPods.test(this))
            .map(Policy::name)
            .sorted()
            .toList();
    return Optional.of(
            "It outranks %s and only audits, so new pods that both select are not tuned."
                .formatted(Excerpt.few(losers)))
        .filter(_ -> !losers.isEmpty());
  }

  public TuningRules rules() {
    return new TuningRules(spec.pcieP2P(), spec.p2pLevel(), TRUST_HINT);
  }

  /**
   * Returns the profile of a pod with {@code minGpus} GPUs and no mode of its own, on a node with
   * this shape and mode annotation.
   */
  public Profile profileOn(NodeShape shape, Mode nodeMode) {
    return rules().decide(shape, spec.minGpus(), modeOn(nodeMode)).profile();
  }

  public ModeChoice modeOn(Mode nodeMode) {
    return ModeChoice.among(nodeMode, Mode.AUTO, Mode.AUTO, spec.mode());
  }

  public boolean audits() {
    return spec.action() == PolicySpec.Action.AUDIT;
  }

  public List<String> resourceNames() {
    return wholeGpus(spec.resourceNames(), PolicySpec.NVIDIA_RESOURCE);
  }

  /**
   * Whether the resource counts as whole GPUs. The resources of gputopo's device plugin count
   * whenever {@code nvidia.com/gpu} does.
   */
  public boolean counts(String resource) {
    return resourceNames().contains(resource)
        || (DevicePluginResources.includes(resource)
            && resourceNames().contains(PolicySpec.NVIDIA_RESOURCE));
  }

  public List<String> deviceClasses() {
    return wholeGpus(spec.deviceClasses(), PolicySpec.NVIDIA_DEVICE_CLASS);
  }

  /**
   * Returns the vendors of the policy's resources, or of its device classes if it lists no
   * resource.
   */
  public Set<Vendor> vendors() {
    return (resourceNames().isEmpty() ? deviceClasses() : resourceNames())
        .stream().flatMap(name -> vendorsOf(name).stream()).collect(Collectors.toSet());
  }

  /** Returns false only for a node that is known to have another vendor's GPUs. */
  public boolean isForGpusOf(NodeShape node) {
    return !node.isOfAnotherVendor(vendors());
  }

  /** Whether the policy sets a variable that the ranks of a job must agree on. */
  public boolean hasSharedVariables() {
    return options.variables().stream()
        .anyMatch(variable -> variable.slot().mustAgreeBetweenRanks());
  }

  /** Returns what the tuning rules read of a policy. */
  private static TuningOptions optionsOf(PolicySpec spec) {
    PolicySpec.Allocator allocator = spec.allocator();
    return new TuningOptions(
        new AllocatorChoice(
            requireNonNullElse(allocator.scope(), AllocatorScope.AUTO),
            allocator.expandableSegments(),
            requireNonNullElse(allocator.maxSplitSizeMb(), AllocatorConf.MAX_SPLIT_SIZE_MB)),
        requireNonNullElse(spec.mnnvl(), Mnnvl.AUTO),
        spec.ibHca() == PolicySpec.IbHca.ACTIVE_PORTS,
        variablesOf(spec));
  }

  public UserVariables leaveAlone() {
    return spec.leaveAlone() == null
        ? UserVariables.NONE
        : UserVariables.leftAlone(spec.leaveAlone());
  }

  public List<String> groupLabels() {
    return requireNonNullElse(spec.groupLabels(), List.of());
  }

  public boolean neverAddsShm() {
    return "None".equals(spec.shmSize());
  }

  public PolicySpec.Strength avoidDegraded() {
    return requireNonNullElse(spec.placement().avoidDegraded(), PolicySpec.Strength.NONE);
  }

  public List<NodePool> pools() {
    return requireNonNullElse(spec.nodePools(), List.of());
  }

  public List<Selector> poolSelectors() {
    return pools().stream().map(NodePool::nodeSelector).toList();
  }

  /** The first pool whose selector matches the node's labels. */
  public Optional<String> poolOf(Map<String, String> nodeLabels) {
    return pools().stream()
        .filter(pool -> pool.nodeSelector().matches(nodeLabels))
        .findFirst()
        .map(NodePool::name);
  }

  private static List<PolicyVariable> variablesOf(PolicySpec spec) {
    Map<String, ProfileValues> env = requireNonNullElse(spec.env(), Map.of());
    List<NodePool> pools = requireNonNullElse(spec.nodePools(), List.of());
    var names = new TreeSet<>(env.keySet());
    pools.forEach(pool -> names.addAll(pool.variables().keySet()));
    var variables = new ArrayList<PolicyVariable>();
    for (String name : names) {
      var byProfile = new EnumMap<Profile, String>(Profile.class);
      ProfileValues values = env.get(name);
      if (values != null) {
        Stream.of(Profile.values())
            .forEach(profile -> byProfile.put(profile, values.under(profile)));
      }
      var byPool = new HashMap<String, String>();
      pools.forEach(
          pool ->
              Optional.ofNullable(pool.variables().get(name))
                  .ifPresent(value -> byPool.put(pool.name(), value)));
      variables.add(new PolicyVariable(Slot.of(name), byProfile, byPool));
    }
    return variables;
  }

  public SortedMap<String, ProfileValues> env() {
    return new TreeMap<>(requireNonNullElse(spec.env(), Map.<String, ProfileValues>of()));
  }

  private static List<String> wholeGpus(@Nullable List<String> listed, String otherwise) {
    return listed == null
        ? List.of(otherwise)
        : listed.stream().filter(PART_OF_A_GPU.asMatchPredicate().negate()).distinct().toList();
  }
}
