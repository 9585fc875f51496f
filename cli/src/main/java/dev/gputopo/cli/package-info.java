/** The one executable, and its thin commands. */
@NullMarked
package dev.gputopo.cli;

import org.jspecify.annotations.NullMarked;
