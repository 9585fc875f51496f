/** Reads a machine's topology and keeps it published on its Node. */
@NullMarked
package dev.gputopo.agent;

import org.jspecify.annotations.NullMarked;
