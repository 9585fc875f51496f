/** What is known of a job, whichever command gathered it. */
@NullMarked
package dev.gputopo.diagnosis.facts;

import org.jspecify.annotations.NullMarked;
