package dev.gputopo.operator.view;

import dev.gputopo.operator.policy.Policy;
import java.util.Collection;

/** A cluster as it would be with these policies in place of its own. */
public record PolicyOverrideClusterView(ClusterView cluster, Collection<Policy> policies)
    implements ForwardingClusterView {}
