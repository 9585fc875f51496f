/** The node labels that a topology earns. */
@NullMarked
package dev.gputopo.core.label;

import org.jspecify.annotations.NullMarked;
