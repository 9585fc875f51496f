/** What the readers share. */
@NullMarked
package dev.gputopo.diagnosis.read;

import org.jspecify.annotations.NullMarked;
