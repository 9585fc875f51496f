/** What a check is, and how it reports. */
@NullMarked
package dev.gputopo.diagnosis.check;

import org.jspecify.annotations.NullMarked;
