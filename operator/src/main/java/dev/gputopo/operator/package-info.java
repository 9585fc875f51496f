/** Starts and stops the operator's parts. */
@NullMarked
package dev.gputopo.operator;

import org.jspecify.annotations.NullMarked;
