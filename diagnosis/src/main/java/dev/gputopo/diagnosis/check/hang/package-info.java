/** Finds the rank that a hung job waits for. */
@NullMarked
package dev.gputopo.diagnosis.check.hang;

import org.jspecify.annotations.NullMarked;
