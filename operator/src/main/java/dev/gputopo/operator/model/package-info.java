/** What planning needs to know of a pod and of a node. */
@NullMarked
package dev.gputopo.operator.model;

import org.jspecify.annotations.NullMarked;
