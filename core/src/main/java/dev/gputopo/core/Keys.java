package dev.gputopo.core;

/** Annotation and label keys, apart from the node labels. */
public final class Keys {
  public static final String PREFIX = "gputopo.dev/";

  /** Node annotation: the node's whole topology. */
  public static final String TOPOLOGY = PREFIX + "topology";

  /** Node annotation: the throttling and the link errors of the last day. */
  public static final String FAULTS = PREFIX + "faults";

  /** Pod annotation, written by people: the ids of the checks whose findings are accepted. */
  public static final String IGNORE = PREFIX + "ignore";

  /** Node or pod annotation, written by people: the tuning mode. */
  public static final String MODE = PREFIX + "mode";

  /** Node annotation, written by people: each new value asks for the probes to run again. */
  public static final String PROBE = PREFIX + "probe";

  /** Pod annotation, written by people: variables that must not be injected. */
  public static final String LEAVE_ALONE = PREFIX + "leave-alone";

  /** Pod label: the policy that was picked at creation. */
  public static final String POLICY = PREFIX + "policy";

  /** Pod annotation, written by people: the engine behind a custom image or launcher. */
  public static final String ENGINE = PREFIX + "engine";

  /** Pod label: the same on all the ranks of one job. */
  public static final String GROUP = PREFIX + "group";

  /** Pod annotation: whether the group's ranks turn custom all-reduce off. */
  public static final String GROUP_FLAG = PREFIX + "group-flag";

  /** Pod annotation: the GPUs that each container gets through claims. */
  public static final String CLAIMED = PREFIX + "claimed-gpus";

  /**
   * Pod annotation, written by people: the label keys that identify the pod's group, or {@code
   * none}.
   */
  public static final String GROUP_BY = PREFIX + "group-by";

  /** Pod annotation, written by people: the GPUs that the pod uses without a resource request. */
  public static final String GPUS = PREFIX + "gpus";

  /** Pod annotation: the UID of its controller, where gputopo itself added the group label. */
  public static final String GROUP_OWNER = PREFIX + "group-owner";

  /** Pod annotation: the clique that a rank's node was in when it was bound. */
  public static final String BOUND_CLIQUE = PREFIX + "bound-clique";

  /** Pod annotation: the clique of its living peers, which a rank is required to join. */
  public static final String JOINS_CLIQUE = PREFIX + "joins-clique";

  /**
   * Pod annotation: the pod was created under a scheduling gate, so a queue may have added to its
   * node selector since.
   */
  public static final String GATED = PREFIX + "gated";

  /**
   * Pod annotation: the pod or its gang has its own topology constraint, so it got no clique
   * affinity.
   */
  public static final String OWN_TOPOLOGY = PREFIX + "own-topology";

  /** Pod label: its policy only audits. */
  public static final String AUDITED = PREFIX + "audited";

  public static final String PROFILE = PREFIX + "profile";
  public static final String REASON = PREFIX + "reason";

  /** Pod annotation: present once the values were chosen with the node known. */
  public static final String SETTLED = PREFIX + "settled";

  /** Pod annotation: what an auditing policy would have set. */
  public static final String AUDIT = PREFIX + "audit";

  /** The reason of the Event on a pod whose GPUs are of several meshes. */
  public static final String STRADDLE_REASON = "GpusStraddleMeshes";

  private Keys() {}
}
