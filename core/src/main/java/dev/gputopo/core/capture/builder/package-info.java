/**
 * Merges the sources of one machine, and finds the faults that show only when they are combined.
 */
@NullMarked
package dev.gputopo.core.capture.builder;

import org.jspecify.annotations.NullMarked;
