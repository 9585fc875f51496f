/** Checks of how a job failed, and of its ranks together. */
@NullMarked
package dev.gputopo.diagnosis.check.job;

import org.jspecify.annotations.NullMarked;
