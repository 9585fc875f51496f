/** What is known about one machine's GPUs, and what follows from it. */
@NullMarked
package dev.gputopo.core.topology;

import org.jspecify.annotations.NullMarked;
