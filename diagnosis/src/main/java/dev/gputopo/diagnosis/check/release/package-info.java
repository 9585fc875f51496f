/** Checks for the known bugs of a release. */
@NullMarked
package dev.gputopo.diagnosis.check.release;

import org.jspecify.annotations.NullMarked;
