/** Kubernetes' own rules for names, namespaces and quantities. */
@NullMarked
package dev.gputopo.operator.kube;

import org.jspecify.annotations.NullMarked;
