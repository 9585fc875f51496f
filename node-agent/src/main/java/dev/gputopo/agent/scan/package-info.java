/** Scans the machine by asking each source in turn, and schedules the scans. */
@NullMarked
package dev.gputopo.agent.scan;

import org.jspecify.annotations.NullMarked;
