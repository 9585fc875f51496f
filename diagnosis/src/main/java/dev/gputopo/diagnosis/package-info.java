/** Runs every check on the facts that a command has gathered. */
@NullMarked
package dev.gputopo.diagnosis;

import org.jspecify.annotations.NullMarked;
