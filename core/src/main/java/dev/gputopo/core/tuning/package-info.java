/** Which settings a container gets on a node. */
@NullMarked
package dev.gputopo.core.tuning;

import org.jspecify.annotations.NullMarked;
