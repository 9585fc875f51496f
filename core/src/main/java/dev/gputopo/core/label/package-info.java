/** Derives a node's labels from its topology. */
@NullMarked
package dev.gputopo.core.label;

import org.jspecify.annotations.NullMarked;
