/** The sources that a machine's topology is read from. */
@NullMarked
package dev.gputopo.agent.source;

import org.jspecify.annotations.NullMarked;
