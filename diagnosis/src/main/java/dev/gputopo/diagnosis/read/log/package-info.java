/** Reads logs in constant memory, and judges nothing. */
@NullMarked
package dev.gputopo.diagnosis.read.log;

import org.jspecify.annotations.NullMarked;
